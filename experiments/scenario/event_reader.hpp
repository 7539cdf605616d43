// Reads a scenario's [[event]] tables.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

// The scenario must have its jobs. Throws an InputError.
std::vector<ScenarioEvent> read_events(const Scenario& scenario);

}  // namespace triode
