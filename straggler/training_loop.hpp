// Stands in for a training job on one live worker: it sleeps in place of computing, all-reduces
// generated gradients, and checks every result.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "triode/aggregation/worker/worker.hpp"

namespace triode {

struct Workload {
  std::size_t tensor_length = 0;
  std::uint32_t steps = 0;
  // With none, the ranks meet before and after each step, so that its time is the all-reduce's.
  Duration compute{};
  // This rank straggles for `pause` in step 1, and in each `pause_every` steps after it.
  Duration pause{};
  std::uint32_t pause_every = 1;
};

struct TrainingRecord {
  // Generating and checking values take no part in these.
  std::vector<Duration> step_times;
  std::uint32_t steps_sat_out = 0;
  std::uint64_t degraded_blocks = 0;
  // For each rank, the share of its values that reached a result.
  std::vector<double> contributions;
  // Of every block's contributors. Ranks whose sums are right and whose digests match agree.
  std::uint64_t digest = 0;
  std::optional<std::string> first_error;
};

TrainingRecord run_training(Worker& worker, Rank rank, const Workload& workload);

}  // namespace triode
