// Chooses the trees for results, once the roles and the gaps are known.
#pragma once

#include "triode/planning/model/forecast.hpp"

namespace triode::planning {

enum class Multicast : std::uint8_t {
  same,      // back down the tree that the contributions came up
  unicast,   // from the root to each worker
  shortest,  // the unicast routes, merged where a switch can copy
  inmnt,
  kmmt,
  omsm,
  omsm_strict,
  first_fit,
};

struct ResultTrees {
  Trees trees;
  // The jobs for which no tree had room at the planned gap. Each then takes the cheapest within the
  // copy budgets, and the jobs on its links go slower.
  std::vector<std::size_t> refused;
};

// A switch that these trees would ask for more copies than it can make.
std::optional<NodeId> overloaded_copier(const CostModel& model, const Trees& trees);

// `forecast` must assume that results travel back down the `up` trees.
ResultTrees result_trees(CostModel& model, const Trees& up, const Forecast& forecast,
                         Multicast method);

}  // namespace triode::planning
