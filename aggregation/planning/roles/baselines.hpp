// The simple ways to choose roles. A job whose tree or root is settled keeps it in each. If a job
// fits nowhere, they throw an InputError that names the memory which is short.
#pragma once

#include "triode/aggregation/planning/model/windows.hpp"

namespace triode::planning {

// Every worker sends to the server. A job with none takes the most central switch with room.
Trees server_only(Model& model);
// The same roots, with partials at each worker's rack and then at the server's, where they fit.
Trees atp_like(Model& model);
// One switch is the root of every job, with no partials: the given one, or the best.
Trees switchml_like(Model& model, std::optional<NodeId> root);
// From server-only, and largest job first: the best root, with or without rack partials.
Trees greedy(Model& model);

// What is left when the trees, which must fit, have their smallest windows.
FreeMemory memory_beside(Model& model, const Trees& trees);
// The jobs' places in the problem, by the bytes of their tensors.
std::vector<std::size_t> largest_first(const Model& model);

}  // namespace triode::planning
