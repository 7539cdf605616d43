// Finds room for every job's root: the least that any plan needs.
#pragma once

#include "triode/aggregation/planning/model/windows.hpp"

namespace triode::planning {

std::uint64_t memory_of_root(const Job& job);

// What the settled trees leave. Throws an InputError if they do not fit.
FreeMemory memory_beside_settled_trees(Model& model);

// Trees with no partials, beside the settled ones. A root is the job's server if it has one, and
// else the most central switch with room. Where that leaves a job out, they are packed tightly.
// Throws an InputError that names the memory which is short.
Trees flat_trees(Model& model);

}  // namespace triode::planning
