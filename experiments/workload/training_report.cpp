#include "triode/experiments/workload/training_report.hpp"

#include <fmt/format.h>

namespace triode {

TrainingReport TrainingReport::of(const WorkerOptions& options, const JobInfo& info,
                                  const Workload& workload, const TrainingRecord& done) {
  TrainingReport report{.job = options.job,
                        .rank = options.rank,
                        .workers = info.workers,
                        .block = info.block,
                        .window = info.window,
                        .bytes = workload.length() * bytes_per_value,
                        .iterations = workload.steps,
                        .verified = !done.first_error,
                        .iteration_ms = TimeSummary::of(done.step_milliseconds()),
                        .contribution = done.contribution(),
                        .degraded_blocks = done.degraded_blocks,
                        .iterations_sat_out = done.steps_sat_out(),
                        .digest = fmt::format("{:016x}", done.digest),
                        .each_iteration_ms = done.step_milliseconds(),
                        .error = done.first_error};
  for (std::size_t each = 0; each < info.workers; ++each)
    report.ranks.push_back({Rank{each}, done.contribution_of(each)});
  return report;
}

}  // namespace triode
