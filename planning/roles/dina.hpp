// The two algorithms that choose roles with the LP solver: `dina` and `exact`. Both throw an
// InputError if a job fits nowhere.
#pragma once

#include "triode/planning/model/model.hpp"

namespace triode::planning {

// What the solver has proved about plans with two-level trees and candidate windows.
struct SolverBounds {
  Seconds min_streaming{};     // a lower bound on the streaming time S
  bool is_restricted = false;  // the bound covers only the choices offered to the solver
  bool has_stopped = false;    // the solver hit its work limit
  double load_gap = 0;  // `exact`, with S proved: the share by which the load may be too high
};

struct SolverResult {
  Trees trees;
  SolverBounds proof;
};

// Rounds the LP relaxation at random, and searches locally from the best draws and from the
// `baselines`. Its streaming time is never longer than theirs.
SolverResult dina(CostModel& model, std::span<const Trees> baselines);

// Uses branch and bound to look for a shorter streaming time than that of `known`, and then for
// less load. Each of the two searches stops after `nodes` nodes.
SolverResult exact(CostModel& model, Trees known, std::size_t nodes);

}  // namespace triode::planning
