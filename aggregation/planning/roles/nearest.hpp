// Aggregation-aware routing. It thinks of whole tensors that are stored and forwarded, which is
// not how Triode's switches work, so the times here belong to that model alone.
#pragma once

#include "triode/aggregation/planning/model/model.hpp"

namespace triode::planning {

// When the root has everything, if each link carries one tensor at a time, in order of arrival.
Seconds store_and_forward_time(Model& model, const Job& job, const Tree& tree);
// The links that a tensor crosses, summed over the tree's edges.
std::size_t upward_hops(Model& model, const Job& job, const Tree& tree);

// Farthest first, each node sends to the nearest aggregator that is closer to the server, and has
// fewer than `cache` inputs. A job for which that is slower stays server-only.
Trees nearest_aggregators(Model& model, std::size_t cache);

}  // namespace triode::planning
