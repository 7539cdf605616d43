// The `nearest` baseline: aggregation-aware routing. It assumes that whole tensors are stored and
// forwarded, which Triode's switches do not do, so its times hold only in that model.
#pragma once

#include "triode/planning/model/model.hpp"

namespace triode::planning {

// The time until the root has every tensor, if each link carries one at a time, in order of
// arrival.
Seconds store_and_forward_time(CostModel& model, const Job& job, const Tree& tree);
// The links that a tensor crosses, summed over the tree's edges.
std::size_t upward_hops(CostModel& model, const Job& job, const Tree& tree);

// Farthest first, each node sends to the nearest aggregator that is closer to the server, and has
// fewer than `cache` inputs. A job for which that is slower stays server-only.
Trees nearest_aggregators(CostModel& model, std::size_t cache);

}  // namespace triode::planning
