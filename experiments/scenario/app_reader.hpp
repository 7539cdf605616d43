// A scenario's [[app]] tables. Failures are InputErrors.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

// How many hosts it takes for each app to have its own.
std::size_t hosts_wanted_by_apps(const Settings& file);

// Adds the apps to a scenario that has its network and its jobs. Their libraries are loaded.
void read_apps(Scenario& scenario);

}  // namespace triode
