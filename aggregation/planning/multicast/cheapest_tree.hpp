// INMNT: the tree of least cost from a source to its receivers. It is NP-hard to find.
#pragma once

#include <optional>

#include "triode/aggregation/planning/multicast/copy_graph.hpp"
#include "triode/emu_core/dice.hpp"

namespace triode::planning {

struct CheapestTree {
  CopyTree tree;
  std::optional<double> bound;  // the relaxation's, unless that was too large to solve
};

// How long to look.
struct TreeEffort {
  std::size_t flow_columns;  // the largest relaxation that is solved
  std::size_t search_work;   // in arcs looked at
};

// Rounds a flow relaxation by random walks, or else grows shortest paths, and then searches
// locally. Gives nothing if some receiver cannot be reached.
std::optional<CheapestTree> cheapest_tree(const CopyGraph& graph, TreeEffort effort, Dice dice);

}  // namespace triode::planning
