// INMNT: a heuristic for the cheapest multicast tree from a source to its receivers. This is a
// Steiner tree problem, and NP-hard.
#pragma once

#include <optional>

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/planning/multicast/copy_graph.hpp"

namespace triode::planning {

struct CheapestTree {
  CopyTree tree;
  std::optional<double> bound;  // a lower bound, unless the relaxation was too large
};

// Limits on the search.
struct TreeEffort {
  std::size_t flow_columns;  // the largest relaxation that is solved
  std::size_t search_work;   // in arcs looked at
};

// Rounds a flow relaxation by random walks, or else grows shortest paths, and then searches
// locally. Gives nothing if some receiver cannot be reached.
std::optional<CheapestTree> cheapest_tree(const CopyGraph& graph, TreeEffort effort, KeyedRng rng);

}  // namespace triode::planning
