#pragma once

#include <optional>
#include <vector>

#include "triode/emu_core/fabric/topology.hpp"

namespace triode {

// A topology and its routes. Each hop brings a frame one nearer to its destination, so no route has
// a loop. Where several would, a hash of switch and destination chooses, to spread the load.
class Network {
 public:
  explicit Network(Topology topology);

  [[nodiscard]] const Topology& topology() const { return topology_; }

  // These two give nothing if there is no way.
  [[nodiscard]] std::optional<std::size_t> hops(NodeId from, NodeId to) const;
  [[nodiscard]] std::optional<Port> port_toward(NodeId from, NodeId to) const;
  // To the farthest of those that it can reach, and to all of them.
  [[nodiscard]] std::pair<std::size_t, std::size_t> hops_to_all(
      NodeId from, std::span<const NodeId> nodes) const;
  // Where a frame leaves each node on its way, and so the cables that it crosses.
  [[nodiscard]] std::vector<Topology::Socket> path(NodeId from, NodeId to) const;

  // A switch's ports that lie outside one spanning tree, along which floods go.
  [[nodiscard]] std::vector<Port> blocked_ports(NodeId node) const;

 private:
  [[nodiscard]] std::optional<NodeId> rack_of(NodeId node) const;

  Topology topology_;
  std::vector<std::vector<std::uint16_t>> hops_;  // between switches, by position
  std::vector<std::size_t> tree_parents_;         // likewise; a tree's root is its own
};

}  // namespace triode
