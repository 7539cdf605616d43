#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "triode/emu_core/fabric/network.hpp"

namespace triode::planning {

// The way of a job's contributions up to its root, or of its results down from there. Each edge is
// a unicast route. The relays between are partials on the way up, and copiers on the way down.
struct Tree {
  // Every worker sends to the root.
  static Tree flat(NodeId root, std::size_t workers);
  // Every parent but the root is a relay, which sends to the root.
  static Tree two_level(NodeId root, std::vector<NodeId> parents);
  // Each worker and relay sends to the next of `able` on its route to the root.
  static Tree along_routes(const Network& network, std::span<const NodeId> workers, NodeId root,
                           const std::set<NodeId>& able);

  // Whether each worker's way ends at the root within so many relays, and no relay is idle. The
  // other functions take this for granted.
  [[nodiscard]] bool is_sound(std::size_t most_levels) const;
  // The most relays on any worker's way.
  [[nodiscard]] std::size_t levels() const;
  [[nodiscard]] std::size_t children_of(NodeId node) const;
  // Calls `visit` with the child and the parent of each edge.
  template <class Visit>
  void for_each_edge(std::span<const NodeId> workers, const Visit& visit) const {
    for (std::size_t rank = 0; rank < workers.size(); ++rank) visit(workers[rank], parents[rank]);
    for (const auto& [relay, parent] : relays) visit(relay, parent);
  }

  // Its children go to its parent.
  void splice_out(NodeId relay);
  // A relay that lies deeper than this then hangs from the root.
  void limit_levels(std::size_t most);

  bool operator==(const Tree&) const = default;

  NodeId root;
  std::vector<NodeId> parents;      // of the ranks
  std::map<NodeId, NodeId> relays;  // each with its parent
};

}  // namespace triode::planning
