// The report of `triode worker`.
#pragma once

#include "triode/aggregation/worker/worker.hpp"
#include "triode/experiments/workload/training_loop.hpp"
#include "triode/platform/formats/report.hpp"

namespace triode {

struct TrainingReport {
  struct RankShare {
    Rank rank;
    double contribution = 0;
    TRIODE_JSON_FIELDS(rank, contribution)
  };

  static TrainingReport of(const WorkerOptions& options, const JobInfo& info,
                           const Workload& workload, const TrainingRecord& done);

  std::size_t job = 0, rank = 0, workers = 0, block = 0, window = 0, bytes = 0, iterations = 0;
  bool verified = false;
  TimeSummary iteration_ms;
  double contribution = 0;
  std::uint64_t degraded_blocks = 0, iterations_sat_out = 0;
  std::string digest;
  std::vector<RankShare> ranks;
  std::vector<double> each_iteration_ms;
  Omittable<std::string> error;
  TRIODE_JSON_FIELDS(job, rank, workers, block, window, bytes, iterations, verified, iteration_ms,
                     contribution, degraded_blocks, iterations_sat_out, digest, ranks,
                     each_iteration_ms, error)
};

}  // namespace triode
