#include "triode/planning/model/model.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace triode::planning {
namespace {

Seconds per_byte_at(std::optional<BitRate> rate) {
  return Seconds{rate ? 8 / static_cast<double>(rate->bits_per_second) : 0};
}

Resource link_out_of(NodeId node, const Topology::LinkEnd& link_end) {
  return Resource{(2 * link_end.cable) + (node < link_end.peer ? 0 : 1)};
}

Windows candidate_windows_for(const Job& job, std::size_t largest) {
  Windows candidates;
  for (std::size_t window = 1; !job.window && window < largest; window *= 2)
    candidates.push_back(window);
  candidates.push_back(job.window.value_or(largest));
  std::erase_if(candidates, [&](std::size_t window) {
    return job.root_memory && window * job.at_root.bytes > job.root_memory->bytes;
  });
  return candidates;
}

}  // namespace

CostModel::CostModel(PlanningProblem problem)
    : problem_{std::move(problem)},
      ends_(2 * topology().cables().size()),
      per_byte_(links() + topology().size()),
      routes_from_(topology().size()),
      use_indices_(resources()) {
  for (const NodeId node : topology().nodes()) {
    per_byte_[adder_of(node).value()] = per_byte_at(topology().node(node).aggregation.rate);
    for (const Topology::LinkEnd& link_end : topology().link_ends(node)) {
      const std::size_t link = link_out_of(node, link_end).value();
      ends_[link] = {node, link_end.peer};
      per_byte_[link] = per_byte_at(topology().cables()[link_end.cable].rate);
    }
  }
  candidate_windows_.reserve(jobs().size());
  for (const Job& job : jobs())
    candidate_windows_.push_back(candidate_windows_for(job, problem_.largest_window));
}

std::string CostModel::name_of(Resource resource) const {
  if (!is_link(resource)) return "adder of " + topology().name(NodeId{resource.value() - links()});
  const auto [from, to] = ends_of(resource);
  return fmt::format("link {} to {}", topology().name(from), topology().name(to));
}

const CostModel::Route& CostModel::route(NodeId from, NodeId to) {
  std::vector<const Route*>& known = routes_from_[from.value()];
  if (known.empty()) known.resize(topology().size());
  if (known[to.value()] != nullptr) return *known[to.value()];

  Route& found = routes_.emplace_back();
  for (const Topology::LinkEnd& hop : network().path(from, to)) {
    const Resource link = found.links.emplace_back(link_out_of(from, hop));
    found.per_byte += per_byte_[link.value()];
    found.delay += delay_of(link);
    from = found.nodes.emplace_back(hop.peer);
  }
  return *(known[to.value()] = &found);
}

Seconds CostModel::way_up(const Job& job, NodeId child, NodeId parent) {
  const Route& way = route(child, parent);
  return (static_cast<double>(job.packet.bytes) * way.per_byte) + way.delay +
         time_at(adder_of(parent), job) + topology().node(parent).aggregation.latency;
}

Seconds CostModel::way_down(const Job& job, NodeId child, NodeId parent) {
  const Route& way = route(parent, child);
  return (static_cast<double>(job.packet.bytes) * way.per_byte) + way.delay;
}

// use_indices_ is never cleared. A stale index is recognised because it points past the end, or at
// another resource.
ResourceUsage::Use& CostModel::use_of(Resource resource, ResourceUsage& footprint) {
  std::size_t& index = use_indices_[resource.value()];
  if (index >= footprint.uses.size() || footprint.uses[index].resource != resource) {
    index = footprint.uses.size();
    footprint.uses.push_back({.resource = resource});
  }
  return footprint.uses[index];
}

ResourceUsage CostModel::footprint(const Job& job, const Tree& up, const Tree& down) {
  ResourceUsage usage;
  usage.uses.reserve(8 * job.workers.size());
  up.for_each_edge(job.workers, [&](NodeId child, NodeId parent) {
    for (const Resource link : route(child, parent).links) ++use_of(link, usage).up;
    ++use_of(adder_of(parent), usage).up;
  });
  down.for_each_edge(job.workers, [&](NodeId child, NodeId parent) {
    for (const Resource link : route(parent, child).links) ++use_of(link, usage).down;
  });

  Seconds max_wait_up{};
  Seconds max_wait_down{};
  for (const ResourceUsage::Use& use : usage.uses) {
    const Seconds time = time_at(use.resource, job);
    max_wait_up = std::max(max_wait_up, (use.up - 1.0) * time);
    max_wait_down = std::max(max_wait_down, (use.down - 1.0) * time);
    if (is_link(use.resource)) usage.hops += use.packets();
  }
  usage.queueing = max_wait_up + max_wait_down;

  const auto to_root = [&](std::size_t rank, const Tree& tree, auto way) {
    Seconds total = (this->*way)(job, job.workers[rank], tree.parents[rank]);
    for (NodeId node = tree.parents[rank]; node != tree.root;) {
      const NodeId child = std::exchange(node, tree.relays.at(node));
      total += (this->*way)(job, child, node);
    }
    return total;
  };
  for (std::size_t rank = 0; rank < job.workers.size(); ++rank) {
    usage.latency = std::max(usage.latency, to_root(rank, up, &CostModel::way_up) +
                                                to_root(rank, down, &CostModel::way_down));
  }

  if (topology().node(up.root).memory) usage.memory.push_back({up.root, job.at_root});
  for (const auto& [partial, parent] : up.relays) {
    if (topology().node(partial).memory) usage.memory.push_back({partial, job.at_partial});
  }
  return usage;
}

std::vector<ResourceUsage> CostModel::footprints(const Trees& up, const Trees& down) {
  std::vector<ResourceUsage> usages(jobs().size());
  for (std::size_t j = 0; j < usages.size(); ++j) usages[j] = footprint(jobs()[j], up[j], down[j]);
  return usages;
}

std::vector<NodeId> CostModel::aggregators_for(const Job& job) const {
  std::vector<NodeId> able = topology().switches();
  std::erase_if(able, [&](NodeId node) {
    return !topology().node(node).aggregates || !network().hops(job.workers.front(), node);
  });
  return able;
}

std::vector<NodeId> CostModel::roots_for(const Job& job) const {
  if (job.root) return {*job.root};
  std::vector<NodeId> roots = aggregators_for(job);
  if (job.server) roots.push_back(*job.server);
  return roots;
}

bool CostModel::could_hold(NodeId node, ByteSize per_block, std::size_t window) const {
  const Node& held_by = topology().node(node);
  return held_by.aggregates &&
         (!held_by.memory || per_block.bytes * window <= held_by.memory->bytes);
}

}  // namespace triode::planning
