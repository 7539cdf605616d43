// `triode sim`: a scenario in virtual time.
#pragma once

#include "triode/experiments/scenario/scenario_report.hpp"

namespace triode {

struct SimulationOptions {
  Timing timing = Timing::fast;
  std::function<void(double share)> on_progress;
};

// Runs the scenario in virtual time. The same scenario gives the same report, on any machine.
// Throws an InputError if it is too large.
ScenarioReport simulate(const Scenario& scenario, const Roles& roles,
                        const SimulationOptions& options = {});

}  // namespace triode
