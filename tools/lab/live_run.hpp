#pragma once

#include "triode/tools/lab/testbed.hpp"

namespace triode {

// Runs a scenario with real switch and worker processes, and gives the report that simulate() does.
// The calling process must have only one thread.
Report run_in_lab(const Scenario& scenario, const Roles& roles, const LabOptions& options);

}  // namespace triode
