// Finds the mistakes in a scenario's options before anything runs.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

// Makes the user's programs and apps, and runs none of them. The InputError for a bad option then
// names its line in the scenario, and not in a config that was made from that. If one crashes or
// hangs, `on_fatal` reports that, and the process exits.
void try_out_user_code(const Scenario& scenario,
                       const std::function<void(const std::string& error)>& on_fatal);

}  // namespace triode
