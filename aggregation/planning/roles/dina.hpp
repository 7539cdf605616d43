// The two planners that use the solver. Both throw an InputError if a job fits nowhere.
#pragma once

#include "triode/aggregation/planning/model/model.hpp"

namespace triode::planning {

// What the solver has shown about plans of two levels, with windows from the menu.
struct Proof {
  Seconds least_streaming{};   // no such plan has a shorter S
  bool is_restricted = false;  // or none of those that the solver was offered
  bool has_stopped = false;    // at its limit of work
  double load_gap = 0;  // `exact`, with S proved: the share by which the load may be too high
};

struct Solved {
  Trees trees;
  Proof proof;
};

// Rounds the relaxation at random, and searches locally from the best draws and the `baselines`.
// Its S is never longer than theirs.
Solved dina(Model& model, std::span<const Trees> baselines);

// Looks by branch and bound for a shorter S than the `known` trees have, and then for less load.
// Each of the two searches stops after so many nodes.
Solved exact(Model& model, Trees known, std::size_t nodes);

}  // namespace triode::planning
