// Moves jobs from one plan to another, in steps that overload nothing.
#pragma once

#include <span>

#include "triode/aggregation/planning/multicast/claims.hpp"

namespace triode::planning {

struct Change {
  Claims before;  // none for a job that is new
  Claims after;
  double size = 0;  // the smallest is paused first
};

// First some stop, and give up all that they hold. Then the movers change, in any order.
struct Step {
  std::vector<std::size_t> paused;
  std::vector<std::size_t> moved;
};

// `others` is what the jobs that stay as they are take. Each change moves once, after one pause at
// most.
std::vector<Step> steps_for(std::span<const Change> changes, Occupancy others);

}  // namespace triode::planning
