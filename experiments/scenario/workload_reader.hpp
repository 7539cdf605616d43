// What a [[job]] computes and all-reduces: its own keys, a `model`, or a `workload` file.
#pragma once

#include "triode/experiments/workload/workload.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

inline constexpr std::size_t workload_version = 1;

// It fills in the buckets, the update, the compute time and the micro-batches. Throws an
// InputError.
Workload read_step(const Settings& job, JobId id, std::vector<std::string>& warnings);

}  // namespace triode
