#include "triode/tools/report/training_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

namespace triode {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

Report time_summary(std::vector<double> milliseconds) {
  std::ranges::sort(milliseconds);
  const auto percentile = [&](std::size_t percent) {
    return milliseconds.at((((percent * milliseconds.size()) + 99) / 100) - 1);
  };
  return {{"mean", std::round(mean_of(milliseconds) * 1000) / 1000},
          {"p50", percentile(50)},
          {"p99", percentile(99)}};
}

Report training_report(const WorkerOptions& options, const JobInfo& job, const Workload& workload,
                       const TrainingRecord& record) {
  std::vector<double> times(record.step_times.size());
  std::ranges::transform(record.step_times, times.begin(), reported_milliseconds);
  Report ranks = Report::array();
  for (std::size_t rank = 0; rank < record.contributions.size(); ++rank) {
    ranks.push_back({{"rank", rank}, {"contribution", record.contributions[rank]}});
  }

  Report report = new_report();
  report.update({{"job", options.job},
                 {"rank", options.rank},
                 {"workers", job.workers},
                 {"block", job.block},
                 {"window", job.window},
                 {"bytes", workload.tensor_length * bytes_per_value},
                 {"iterations", workload.steps},
                 {"verified", !record.first_error},
                 {"iteration_ms", time_summary(times)},
                 {"contribution", mean_of(record.contributions)},
                 {"degraded_blocks", record.degraded_blocks},
                 {"iterations_sat_out", record.steps_sat_out},
                 {"digest", fmt::format("{:016x}", record.digest)},
                 {"ranks", ranks},
                 {"each_iteration_ms", times}});
  if (record.first_error) report["error"] = *record.first_error;
  return report;
}

}  // namespace triode
