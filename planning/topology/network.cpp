#include "triode/planning/topology/network.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/breadth_first_search.hpp>
#include <limits>
#include <numeric>
#include <utility>

#include "triode/emu_core/keyed_rng.hpp"

namespace triode {
namespace {

using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

constexpr std::uint16_t unreachable = std::numeric_limits<std::uint16_t>::max();

Graph graph_of_switches(const Topology& topology) {
  Graph graph{topology.switches().size()};
  for (const NodeId node : topology.switches()) {
    for (const Topology::LinkEnd& link_end : topology.link_ends(node)) {
      if (!topology.node(link_end.peer).is_switch) continue;
      boost::add_edge(topology.position(node), topology.position(link_end.peer), graph);
    }
  }
  return graph;
}

template <class Recorder>
void search(const Graph& graph, std::size_t start, Recorder recorder) {
  std::vector<boost::default_color_type> colours(boost::num_vertices(graph));
  boost::breadth_first_search(
      graph, start, boost::visitor(boost::make_bfs_visitor(recorder)).color_map(colours.data()));
}

}  // namespace

Network::Network(Topology topology)
    : topology_{std::move(topology)}, tree_parents_(topology_.switches().size()) {
  const Graph graph = graph_of_switches(topology_);
  const std::size_t count = tree_parents_.size();
  std::iota(tree_parents_.begin(), tree_parents_.end(), 0);
  for (std::size_t start = 0; start < count; ++start) {
    std::vector<std::uint16_t>& hops = hops_.emplace_back(count, unreachable);
    hops[start] = 0;
    search(graph, start, boost::record_distances(hops.data(), boost::on_tree_edge{}));
    if (tree_parents_[start] != start) continue;  // an earlier switch's tree has reached it
    search(graph, start, boost::record_predecessors(tree_parents_.data(), boost::on_tree_edge{}));
  }
}

std::optional<NodeId> Network::rack_of(NodeId node) const {
  if (topology_.node(node).is_switch) return node;
  const auto link_ends = topology_.link_ends(node);
  return link_ends.empty() ? std::nullopt : std::optional{link_ends.front().peer};
}

std::optional<std::size_t> Network::hops(NodeId from, NodeId to) const {
  if (from == to) return 0;
  const auto first = rack_of(from);
  const auto last = rack_of(to);
  if (!first || !last) return std::nullopt;
  const std::size_t between = hops_[topology_.position(*last)][topology_.position(*first)];
  if (between == unreachable) return std::nullopt;
  return between + (from != *first ? 1 : 0) + (to != *last ? 1 : 0);
}

std::optional<Port> Network::port_toward(NodeId from, NodeId to) const {
  const auto distance = hops(from, to);
  if (!distance || from == to) return std::nullopt;
  const auto link_ends = topology_.link_ends(from);
  std::vector<Port> nearer;
  for (std::size_t i = 0; i < link_ends.size(); ++i) {
    if (hops(link_ends[i].peer, to) == *distance - 1) nearer.emplace_back(i + 1);
  }
  return nearer.at(KeyedRng{from.value(), to.value()}.below(nearer.size()));
}

std::pair<std::size_t, std::size_t> Network::hops_to_all(NodeId from,
                                                         std::span<const NodeId> nodes) const {
  std::size_t farthest = 0;
  std::size_t total = 0;
  for (const NodeId node : nodes) {
    const std::size_t distance = hops(from, node).value_or(0);
    farthest = std::max(farthest, distance);
    total += distance;
  }
  return {farthest, total};
}

std::vector<Topology::LinkEnd> Network::path(NodeId from, NodeId to) const {
  std::vector<Topology::LinkEnd> link_ends;
  while (const auto port = port_toward(from, to)) {
    from = link_ends.emplace_back(topology_.link_end(from, *port)).peer;
  }
  return link_ends;
}

std::vector<Port> Network::blocked_ports(NodeId node) const {
  std::vector<Port> blocked;
  const auto link_ends = topology_.link_ends(node);
  const std::size_t self = topology_.position(node);
  for (std::size_t i = 0; i < link_ends.size(); ++i) {
    if (!topology_.node(link_ends[i].peer).is_switch) continue;
    const std::size_t peer = topology_.position(link_ends[i].peer);
    if (tree_parents_[self] != peer && tree_parents_[peer] != self) blocked.emplace_back(i + 1);
  }
  return blocked;
}

}  // namespace triode
