// How large a scenario may be. docs/scenarios.md states these.
#pragma once

#include "triode/tools/scenario/roles.hpp"

namespace triode {

inline constexpr std::size_t largest_seed = 1'000'000'000'000'000;  // exact in JSON
inline constexpr std::size_t most_iterations = 1'000'000;
inline constexpr ByteSize largest_tensor = mebibytes(16'384);
inline constexpr Duration longest_run = std::chrono::hours{24};

// These throw an InputError that names the key to change.
void require_fit_for_simulation(const Scenario& scenario, const Roles& roles);
void require_fit_for_lab(const Scenario& scenario);

}  // namespace triode
