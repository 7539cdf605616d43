// The baseline algorithms for choosing roles. Each keeps a tree or a root that the user fixed. If a
// job fits nowhere, they throw an InputError that says which memory is short.
#pragma once

#include "triode/planning/roles/packing.hpp"

namespace triode::planning {

// The roots of server_only(), with partials at each worker's rack and then at the server's, where
// they fit.
Trees atp_like(CostModel& model);
// One switch is the root of every job, with no partials: the given one, or the best.
Trees switchml_like(CostModel& model, std::optional<NodeId> root);
// Starts from server_only(). Each job, largest first, takes its best root, with or without rack
// partials.
Trees greedy(CostModel& model);

// The memory that is free when the trees, which must fit, have their smallest windows.
FreeMemory memory_left_by(CostModel& model, const Trees& trees);
// The jobs' indices, largest tensor first.
std::vector<std::size_t> largest_first(const CostModel& model);

}  // namespace triode::planning
