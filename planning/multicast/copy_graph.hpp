// The input and the output of the search for a cheapest multicast tree: a weighted digraph with
// limits on fan-out, and a tree in it. Neither depends on a Topology.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

namespace triode::planning {

struct CopyGraph {
  static constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

  struct Arc {
    std::size_t from;
    std::size_t to;
    double cost;
  };

  std::vector<std::size_t> budgets;  // the most children of each vertex; the source has no limit
  std::vector<Arc> arcs;
  std::size_t source = 0;
  std::vector<std::size_t> receivers;
};

struct CopyTree {
  std::vector<std::size_t> arcs;
  double cost = 0;
};

}  // namespace triode::planning
