// `triode import`: the mean step of some ranks' profiles, as a workload.
#pragma once

#include <map>
#include <span>

#include "triode/platform/formats/json_fields.hpp"

namespace triode {

struct ImportedWorkload {
  struct MeanBucket {
    std::uint64_t bytes = 0;
    double ready_ms = 0;
    TRIODE_JSON_FIELDS(bytes, ready_ms)
  };

  // Throws an InputError that says how to record a usable profile.
  static ImportedWorkload of(std::span<const std::string> paths);
  // The file that a job names as its `workload`.
  [[nodiscard]] std::string to_toml() const;

  std::size_t steps = 0;  // in the profile that has the fewest
  std::size_t ranks = 0;
  std::size_t profiles = 0;
  double compute_ms = 0;
  double update_ms = 0;   // the part of that after the last bucket's sum
  double waiting_ms = 0;  // for the network, and no part of the compute
  std::vector<MeanBucket> buckets;
  std::map<std::string, std::uint64_t> left_out;  // calls in all the steps, by collective
  TRIODE_JSON_FIELDS(steps, ranks, profiles, compute_ms, update_ms, waiting_ms, buckets, left_out)
};

}  // namespace triode
