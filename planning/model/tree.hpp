// The tree along which a job's contributions travel up to its root, or its results travel down.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "triode/planning/topology/network.hpp"

namespace triode::planning {

// Each edge is a unicast route. The inner nodes, called relays, are partials on the way up and
// copiers on the way down.
struct Tree {
  // Every worker sends to the root.
  static Tree flat(NodeId root, std::size_t workers);
  // Every parent but the root is a relay, which sends to the root.
  static Tree two_level(NodeId root, std::vector<NodeId> parents);
  // Each worker and relay sends to the next of `able` on its route to the root.
  static Tree along_routes(const Network& network, std::span<const NodeId> workers, NodeId root,
                           const std::set<NodeId>& able);

  // Whether every worker reaches the root through at most `max_levels` relays, and every relay is
  // used. The other functions assume this.
  [[nodiscard]] bool is_valid(std::size_t max_levels) const;
  // The most relays between any worker and the root.
  [[nodiscard]] std::size_t levels() const;
  [[nodiscard]] std::size_t children_of(NodeId node) const;
  // Calls `visit` with the child and the parent of each edge.
  template <class Visit>
  void for_each_edge(std::span<const NodeId> workers, const Visit& visit) const {
    for (std::size_t rank = 0; rank < workers.size(); ++rank) visit(workers[rank], parents[rank]);
    for (const auto& [relay, parent] : relays) visit(relay, parent);
  }

  // Removes a relay, and attaches its children to its parent.
  void splice_out(NodeId relay);
  // Attaches relays that are deeper than `max` directly to the root.
  void limit_levels(std::size_t max);

  bool operator==(const Tree&) const = default;

  NodeId root;
  std::vector<NodeId> parents;      // of the ranks
  std::map<NodeId, NodeId> relays;  // each with its parent
};

}  // namespace triode::planning
