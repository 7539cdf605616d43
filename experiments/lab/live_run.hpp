// `triode lab run`: a scenario in real time.
#pragma once

#include "triode/experiments/lab/testbed.hpp"
#include "triode/experiments/scenario/scenario_report.hpp"

namespace triode {

// Runs a scenario with real switch and app processes, and gives the report that simulate() does.
// The calling process must have only one thread.
ScenarioReport run_in_lab(const Scenario& scenario, const Roles& roles, LabOptions options);

}  // namespace triode
