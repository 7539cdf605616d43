// A scenario's [[job]] tables. Failures are InputErrors.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

// How many hosts it takes for each worker and each server to have its own.
std::size_t hosts_wanted_by_jobs(const Settings& file);

// Adds the jobs, and their warnings, to a scenario that has its network.
void read_jobs(Scenario& scenario, std::optional<std::size_t> mtu);
// Once the scenario has its events.
void read_deadlines(Scenario& scenario);

}  // namespace triode
