#include "triode/emu_core/fabric/network.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/breadth_first_search.hpp>
#include <limits>
#include <numeric>
#include <utility>

#include "triode/emu_core/dice.hpp"

namespace triode {
namespace {

using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

constexpr std::uint16_t unreachable = std::numeric_limits<std::uint16_t>::max();

Graph graph_of_switches(const Topology& topology) {
  Graph graph{topology.switches().size()};
  for (const NodeId node : topology.switches()) {
    for (const Topology::Socket& socket : topology.sockets(node)) {
      if (!topology.node(socket.peer).is_switch) continue;
      boost::add_edge(topology.position(node), topology.position(socket.peer), graph);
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
  const auto sockets = topology_.sockets(node);
  return sockets.empty() ? std::nullopt : std::optional{sockets.front().peer};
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
  const auto sockets = topology_.sockets(from);
  std::vector<Port> nearer;
  for (std::size_t i = 0; i < sockets.size(); ++i) {
    if (hops(sockets[i].peer, to) == *distance - 1) nearer.emplace_back(i + 1);
  }
  return nearer.at(Dice{from.value(), to.value()}.below(nearer.size()));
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

std::vector<Topology::Socket> Network::path(NodeId from, NodeId to) const {
  std::vector<Topology::Socket> sockets;
  while (const auto port = port_toward(from, to)) {
    from = sockets.emplace_back(topology_.socket(from, *port)).peer;
  }
  return sockets;
}

std::vector<Port> Network::blocked_ports(NodeId node) const {
  std::vector<Port> blocked;
  const auto sockets = topology_.sockets(node);
  const std::size_t self = topology_.position(node);
  for (std::size_t i = 0; i < sockets.size(); ++i) {
    if (!topology_.node(sockets[i].peer).is_switch) continue;
    const std::size_t peer = topology_.position(sockets[i].peer);
    if (tree_parents_[self] != peer && tree_parents_[peer] != self) blocked.emplace_back(i + 1);
  }
  return blocked;
}

}  // namespace triode
