// Drives a TrainingLoop in real time, on a worker that has joined its job.
#pragma once

#include "triode/aggregation/worker/worker.hpp"
#include "triode/experiments/workload/training_loop.hpp"

namespace triode {

// `on_left_out` is called for each step, counted from 0, in which some sum lacks this rank.
TrainingRecord train_live(Worker& worker, Rank rank, const Workload& workload,
                          const std::function<void(std::size_t step)>& on_left_out);

}  // namespace triode
