// Stands in for a training job on one live worker: it sleeps in place of computing, all-reduces
// generated gradients, and checks every result.
#pragma once

#include <cstdint>
#include <functional>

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

// It hears of each step, from 0, of which some sum lacks this rank.
using OnLeftOut = std::function<void(std::uint32_t step)>;

TrainingRecord run_training(Worker& worker, Rank rank, const Workload& workload,
                            const OnLeftOut& on_left_out);

}  // namespace triode
