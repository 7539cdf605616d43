// Stands in for a training job on one live worker: it sleeps in place of computing, all-reduces
// generated gradients, and checks every result.
#pragma once

#include <cstdint>

#include "triode/aggregation/worker/worker.hpp"
#include "triode/straggler/workload/schedule.hpp"
#include "triode/straggler/workload/training_record.hpp"

namespace triode {

struct Workload {
  std::size_t tensor_length = 0;
  std::uint32_t steps = 0;
  Schedule schedule;
  // The ranks meet before and after each step, so that its time is the all-reduce's own.
  bool meets = false;
};

TrainingRecord run_training(Worker& worker, Rank rank, const Workload& workload);

}  // namespace triode
