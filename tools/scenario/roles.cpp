#include "triode/tools/scenario/roles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

namespace triode {
namespace {

constexpr std::size_t largest_default_window = 4096;

class Casting {
 public:
  Casting(const Scenario& scenario, const ScenarioJob& job, const Roles& earlier)
      : scenario_{scenario}, topology_{scenario.topology()}, job_{job}, earlier_{earlier} {}

  [[nodiscard]] JobRoles cast() const {
    JobRoles roles{.root = choose_root(), .gap = job_.config.job.gap};
    roles.window = job_.config.job.window.value_or(std::bit_floor(window_at(roles.root)));
    const std::set<NodeId> partials = choose_partials(roles.root);
    const auto next_toward_root = [&](NodeId from) {
      for (const Topology::Socket& hop : scenario_.network.path(from, roles.root)) {
        if (partials.contains(hop.peer)) return hop.peer;
      }
      return roles.root;
    };
    for (const NodeId host : job_.hosts) {
      for (NodeId node = roles.parents.emplace_back(next_toward_root(host)); node != roles.root;) {
        node = roles.partials[node] = next_toward_root(node);
      }
    }
    if (roles.levels() > max_relays) {
      job_.config.source.fail("partials", fmt::format("at most {} lie on one way", max_relays));
    }
    if (const auto room = room_at(roles.root, true)) roles.memory[roles.root] = *room;
    for (const auto& [node, parent] : roles.partials) {
      if (const auto room = room_at(node, false)) roles.memory[node] = *room;
    }
    return roles;
  }

 private:
  [[nodiscard]] std::optional<ByteSize> room_at(NodeId node, bool as_root) const {
    std::optional<ByteSize> room = as_root ? job_.config.job.memory : std::nullopt;
    if (const auto memory = topology_.node(node).memory) {
      const ByteSize share{memory->bytes / scenario_.jobs.size()};
      room = std::min(room.value_or(share), share);
    }
    return room;
  }

  [[nodiscard]] std::uint64_t root_bytes_per_block() const {
    return 2 * root_slot_size(job_.block(), job_.config.job.values).bytes;
  }

  // The largest that a root there could have, up to what the job wants.
  [[nodiscard]] std::size_t window_at(NodeId node) const {
    const std::size_t wanted = job_.config.job.window.value_or(largest_default_window);
    const auto room = room_at(node, true);
    return room ? std::min(wanted, room->bytes / root_bytes_per_block()) : wanted;
  }

  [[nodiscard]] bool can_be_root(NodeId node) const {
    return topology_.node(node).aggregates && scenario_.network.hops(job_.hosts.front(), node) &&
           window_at(node) >= job_.config.job.window.value_or(1);
  }

  // Nearest to its farthest worker, then to all of them, and then the least busy.
  [[nodiscard]] auto remoteness(NodeId node) const {
    std::size_t farthest = 0;
    std::size_t total = 0;
    for (const NodeId host : job_.hosts) {
      const std::size_t hops = scenario_.network.hops(host, node).value_or(0);
      farthest = std::max(farthest, hops);
      total += hops;
    }
    const auto is_rooted_here = [&](const auto& job) { return job.second.root == node; };
    return std::tuple{farthest, total, std::ranges::count_if(earlier_, is_rooted_here)};
  }

  [[nodiscard]] NodeId choose_root() const {
    std::vector<NodeId> able = job_.root ? std::vector{*job_.root} : topology_.switches();
    std::erase_if(able, [&](NodeId node) { return !can_be_root(node); });
    if (!able.empty()) {
      return std::ranges::min(able, {}, [&](NodeId node) { return remoteness(node); });
    }
    if (!job_.root && job_.server && can_be_root(*job_.server)) return *job_.server;
    const std::size_t window = job_.config.job.window.value_or(1);
    job_.config.source.fail(
        job_.root ? "root" : "window",
        fmt::format(
            "{} to be the root of job {}, whose window of {} needs {} bytes of memory; raise "
            "`switch_memory` or `memory`, lower `window`, or give the job a `server`",
            job_.root ? fmt::format("'{}' has no room", topology_.name(*job_.root))
                      : "no switch that aggregates has room",
            job_.id().value(), window, window * root_bytes_per_block()));
  }

  [[nodiscard]] std::set<NodeId> choose_partials(NodeId root) const {
    std::set<NodeId> partials;
    if (job_.partials) {
      partials.insert(job_.partials->begin(), job_.partials->end());
    } else {
      for (const NodeId host : job_.hosts) partials.insert(topology_.sockets(host).front().peer);
    }
    const ByteSize slot = partial_slot_size(job_.block(), job_.config.job.values);
    std::erase_if(partials, [&](NodeId node) {
      return node == root || !topology_.node(node).aggregates ||
             room_at(node, false).value_or(slot) < slot;
    });
    return partials;
  }

  const Scenario& scenario_;
  const Topology& topology_;
  const ScenarioJob& job_;
  const Roles& earlier_;
};

using Way = std::pair<NodeId, NodeId>;  // of a link, from a switch

// For each way that leaves a switch: the bytes that one block puts on it, up and down.
std::map<Way, std::uint64_t> load_of(const Network& network, const ScenarioJob& job,
                                     const JobRoles& roles) {
  std::map<Way, std::uint64_t> load;
  const auto carry = [&](NodeId from, NodeId to) {
    for (const Topology::Socket& hop : network.path(from, to)) {
      if (network.topology().node(from).is_switch) load[{from, hop.peer}] += job.wire_size().bytes;
      from = hop.peer;
    }
  };
  std::vector<Way> edges{roles.partials.begin(), roles.partials.end()};
  for (std::size_t rank = 0; rank < job.workers(); ++rank)
    edges.emplace_back(job.hosts[rank], roles.parents[rank]);
  for (const auto& [child, parent] : edges) {
    carry(child, parent);
    carry(parent, child);
  }
  return load;
}

// Nothing but the window holds workers back, so one that overflows a queue is lost again and again.
void fit_windows_to_queues(const Scenario& scenario, Roles& roles) {
  const Topology& topology = scenario.topology();
  std::map<JobId, std::map<Way, std::uint64_t>> loads;
  std::map<Way, std::uint64_t> total;
  for (const ScenarioJob& job : scenario.jobs) {
    loads[job.id()] = load_of(scenario.network, job, roles.at(job.id()));
    for (const auto& [way, bytes] : loads[job.id()]) total[way] += bytes;
  }
  for (const ScenarioJob& job : scenario.jobs) {
    if (job.config.job.window) continue;
    std::size_t& window = roles.at(job.id()).window;
    for (const auto& [way, bytes] : loads.at(job.id())) {
      const ByteSize queue =
          topology.cables()[topology.cable_between(way.first, way.second).value_or(0)].queue;
      window = std::clamp<std::size_t>(std::bit_floor(queue.bytes / total.at(way)), 1, window);
    }
  }
}

}  // namespace

std::size_t JobRoles::levels() const {
  std::size_t most = 0;
  for (NodeId node : parents) {
    std::size_t count = 0;
    for (; node != root; node = partials.at(node)) ++count;
    most = std::max(most, count);
  }
  return most;
}

Roles default_roles(const Scenario& scenario) {
  Roles roles;
  for (const ScenarioJob& job : scenario.jobs) {
    roles.emplace(job.id(), Casting{scenario, job, roles}.cast());
  }
  fit_windows_to_queues(scenario, roles);
  return roles;
}

}  // namespace triode
