// How large a scenario may be. docs/reference/scenarios.md states these.
#pragma once

#include "triode/experiments/scenario/roles.hpp"

namespace triode {

inline constexpr std::size_t max_seed = 1'000'000'000'000'000;  // exact in JSON
inline constexpr std::size_t max_iterations = 1'000'000;
inline constexpr ByteSize max_tensor = mebibytes(65'536);
inline constexpr std::size_t max_buckets = 4096;
inline constexpr std::size_t max_grain = 65'536;
inline constexpr Duration max_run = std::chrono::hours{24};

// These throw an InputError that names the key to change.
void require_fit_for_simulation(const Scenario& scenario, const Roles& roles);
void require_fit_for_lab(const Scenario& scenario);

}  // namespace triode
