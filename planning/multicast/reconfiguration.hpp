// Moves jobs from one plan to another, in steps that overload nothing.
#pragma once

#include <span>

#include "triode/planning/multicast/claims.hpp"

namespace triode::planning {

struct JobMove {
  Claims before;  // none for a job that is new
  Claims after;
  double size = 0;  // the smallest is paused first
};

// The paused jobs stop first, and release their resources. Then the moved jobs change plans, in any
// order.
struct Step {
  std::vector<std::size_t> paused;
  std::vector<std::size_t> moved;
};

// `others` is the occupancy of the jobs that do not change. Each job moves once, after at most one
// pause.
std::vector<Step> steps_for(std::span<const JobMove> changes, LinkOccupancy others);

}  // namespace triode::planning
