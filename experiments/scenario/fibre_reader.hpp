// A scenario's [[operation]], [[transponder]] and [[server]] tables. Failures are InputErrors.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

inline constexpr std::size_t max_stream_values = 4096;

// The operations and the sites. read_requests() adds the streams.
photonics::FibreProblem read_fibre(const Scenario& scenario);

}  // namespace triode
