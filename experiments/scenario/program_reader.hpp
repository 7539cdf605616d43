// The `program` and `options` of a scenario's [topology] and [[node]] tables. Failures are
// InputErrors.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

// For each switch that does not run `aggregate`, and has no model. It also marks those as switches
// that do not aggregate.
std::map<NodeId, NodeProgram> read_programs(const Settings& file,
                                            std::span<const PlacedModel> models,
                                            Topology& topology);

}  // namespace triode
