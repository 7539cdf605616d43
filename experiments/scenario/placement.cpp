#include "triode/experiments/scenario/placement.hpp"

#include <fmt/format.h>

#include <iterator>
#include <set>

#include "triode/aggregation/wire/rank_set.hpp"
#include "triode/emu_core/keyed_rng.hpp"
#include "triode/experiments/scenario/topology_reader.hpp"

namespace triode {
namespace {

enum class PlacementRule : std::uint8_t { packed, spread, random };

constexpr auto placing_words =
    std::to_array<Keyword<PlacementRule>>({{"packed", PlacementRule::packed},
                                           {"spread", PlacementRule::spread},
                                           {"random", PlacementRule::random}});

bool names_its_hosts(const Settings& job) {
  const std::vector<std::string> words = job.list("workers");
  return words.size() != 1 ||
         (!words[0].empty() && std::isalpha(static_cast<unsigned char>(words[0].front())) != 0);
}

// One from each rack, then a second from each, and so on.
void spread_over_racks(std::vector<NodeId>& hosts, const Topology& topology) {
  std::map<NodeId, std::size_t> taken_from_rack;
  std::map<NodeId, std::size_t> turn;
  for (const NodeId host : hosts) {
    const auto link_ends = topology.link_ends(host);
    turn[host] = taken_from_rack[link_ends.empty() ? host : link_ends.front().peer]++;
  }
  std::ranges::sort(hosts, {}, [&](NodeId host) { return std::pair{turn.at(host), host}; });
}

// Keeps those in the server's component, or else in the one that has the most, if they are enough.
void keep_one_component(std::vector<NodeId>& hosts, std::size_t wanted,
                        std::optional<NodeId> server, const Network& network) {
  std::vector<NodeId> best;
  for (std::vector<NodeId> rest = hosts; !rest.empty() && (!server || best.empty());) {
    const NodeId member = server.value_or(rest.front());
    const auto is_connected = [&](NodeId host) { return network.hops(member, host).has_value(); };
    std::vector<NodeId> component;
    std::ranges::copy_if(rest, std::back_inserter(component), is_connected);
    if (std::erase_if(rest, is_connected) == 0) break;
    if (component.size() > best.size()) best = std::move(component);
  }
  if (best.size() >= wanted) hosts = std::move(best);
}

std::vector<NodeId> choose_hosts(const Settings& job, const Network& network,
                                 const std::set<NodeId>& taken, KeyedRng rng) {
  const Topology& topology = network.topology();
  std::vector<NodeId> free = topology.hosts();
  std::erase_if(free, [&](NodeId host) { return taken.contains(host); });
  const std::size_t count = worker_count(job);
  if (count > free.size()) {
    job.fail("workers",
             fmt::format("{} workers need as many hosts, and {} of the topology's {} are "
                         "free; add hosts, or list by name those to be shared",
                         count, free.size(), topology.hosts().size()));
  }
  keep_one_component(free, count, read_host(job, "server", topology), network);
  const PlacementRule placing =
      job.choice("placement", placing_words).value_or(PlacementRule::packed);
  if (placing == PlacementRule::spread) spread_over_racks(free, topology);
  if (placing == PlacementRule::random) rng.shuffle(free);
  free.resize(count);
  return free;
}

void require_connected(const Settings& job, const std::vector<NodeId>& hosts,
                       const Network& network) {
  const Topology& topology = network.topology();
  for (const NodeId host : hosts) {
    if (topology.link_ends(host).empty()) {
      job.fail("workers", fmt::format("'{}' is disconnected; add a [[link]] from it to a switch",
                                      topology.name(host)));
    }
    if (!network.hops(hosts.front(), host)) {
      job.fail("workers", fmt::format("'{}' is disconnected from '{}'; add a [[link]]",
                                      topology.name(host), topology.name(hosts.front())));
    }
  }
}

}  // namespace

std::size_t worker_count(const Settings& job) {
  job.require({"workers"});
  if (!names_its_hosts(job)) return job.count("workers", {1, max_workers}).value_or(1);
  const std::size_t count = job.list("workers").size();
  if (count == 0 || count > max_workers) {
    job.fail("workers", fmt::format("a job has 1 to {} workers, not {}", max_workers, count));
  }
  return count;
}

std::vector<std::vector<NodeId>> place_workers(std::span<const Settings> jobs,
                                               const Network& network, std::uint64_t seed) {
  const Topology& topology = network.topology();
  std::set<NodeId> servers;
  for (const Settings& job : jobs) {
    if (const auto server = read_host(job, "server", topology)) servers.insert(*server);
  }
  const auto worker_host = [&](std::string_view name) {
    const NodeId host = host_named(topology, name);
    if (servers.contains(host)) {
      throw InputError{fmt::format("'{}' is a job's server, which does nothing else", name)};
    }
    return host;
  };

  std::vector<std::vector<NodeId>> hosts(jobs.size());
  std::set<NodeId> taken = servers;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!names_its_hosts(jobs[i])) continue;
    if (jobs[i].has("placement")) jobs[i].fail("placement", "the job names its hosts; remove this");
    hosts[i] = jobs[i].parsed_list("workers", worker_host);
    taken.insert(hosts[i].begin(), hosts[i].end());
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (hosts[i].empty()) hosts[i] = choose_hosts(jobs[i], network, taken, KeyedRng{seed, i});
    taken.insert(hosts[i].begin(), hosts[i].end());
    require_connected(jobs[i], hosts[i], network);
  }
  return hosts;
}

}  // namespace triode
