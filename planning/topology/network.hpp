// A topology together with its shortest-path routes.
#pragma once

#include <optional>
#include <vector>

#include "triode/planning/topology/topology.hpp"

namespace triode {

// Each hop brings a frame one hop nearer to its destination, so routes have no loops. Among
// equal-cost hops, a hash of the switch and the destination chooses, to spread the load.
class Network {
 public:
  explicit Network(Topology topology);

  [[nodiscard]] const Topology& topology() const { return topology_; }

  // These two return nothing if there is no route.
  [[nodiscard]] std::optional<std::size_t> hops(NodeId from, NodeId to) const;
  [[nodiscard]] std::optional<Port> port_toward(NodeId from, NodeId to) const;
  // The largest and the total number of hops to the reachable `nodes`.
  [[nodiscard]] std::pair<std::size_t, std::size_t> hops_to_all(
      NodeId from, std::span<const NodeId> nodes) const;
  // The port by which a frame leaves each node of its route, with the cable that it crosses.
  [[nodiscard]] std::vector<Topology::LinkEnd> path(NodeId from, NodeId to) const;

  // A switch's ports that are outside the spanning tree, and so must not carry floods.
  [[nodiscard]] std::vector<Port> blocked_ports(NodeId node) const;

 private:
  [[nodiscard]] std::optional<NodeId> rack_of(NodeId node) const;

  Topology topology_;
  std::vector<std::vector<std::uint16_t>> hops_;  // between switches, by position
  std::vector<std::size_t> tree_parents_;         // in the spanning tree; a root is its own parent
};

}  // namespace triode
