// A scenario's [[operation]], [[transponder]] and [[server]] tables. Failures are InputErrors.
#pragma once

#include "triode/tools/scenario/scenario.hpp"

namespace triode {

inline constexpr std::size_t most_stream_values = 4096;

// With no streams.
photonics::FibreProblem read_fibre(const Scenario& scenario);

}  // namespace triode
