// Finds memory for every job's root, which is the least that any plan needs.
#pragma once

#include "triode/planning/model/windows.hpp"

namespace triode::planning {

std::uint64_t memory_of_root(const Job& job);

// The memory that the user's fixed trees leave free. Throws an InputError if they do not fit.
FreeMemory memory_left_by_fixed_trees(CostModel& model);

// The `server` baseline: apart from fixed trees, every worker sends straight to its root. That is
// the job's server if it has one, and otherwise the most central switch with room. If a job is then
// left without room, the roots are bin-packed. Throws an InputError that says which memory is
// short.
Trees server_only(CostModel& model);

}  // namespace triode::planning
