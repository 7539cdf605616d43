#include "triode/tools/report/training_report.hpp"

#include <fmt/format.h>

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

Report latency_summary(const std::vector<Duration>& latencies) {
  if (latencies.empty()) return nullptr;
  std::vector<double> times(latencies.size());
  std::ranges::transform(latencies, times.begin(), reported_microseconds);
  return time_summary(std::move(times));
}

std::vector<double> step_milliseconds(const TrainingRecord& record) {
  std::vector<double> times(record.steps.size());
  std::ranges::transform(record.steps, times.begin(), reported_milliseconds, &StepRecord::time);
  return times;
}

Report training_report(const WorkerOptions& options, const JobInfo& job, const Workload& workload,
                       const TrainingRecord& record) {
  const std::vector<double> times = step_milliseconds(record);
  Report ranks = Report::array();
  for (std::size_t rank = 0; rank < job.workers; ++rank) {
    ranks.push_back({{"rank", rank}, {"contribution", record.contribution_of(rank)}});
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
                 {"contribution", record.contribution()},
                 {"degraded_blocks", record.degraded_blocks},
                 {"iterations_sat_out", record.steps_sat_out()},
                 {"digest", fmt::format("{:016x}", record.digest)},
                 {"ranks", ranks},
                 {"each_iteration_ms", times}});
  if (record.first_error) report["error"] = *record.first_error;
  return report;
}

Report record_report(const TrainingRecord& record) {
  Report steps = Report::array();
  for (const StepRecord& step : record.steps) {
    steps.push_back({step.time.count(), step.end.count(), step.pause.count(),
                     step.pause_end.count(), step.sat_out, step.is_left_out,
                     step.is_in_last_block});
  }
  return {{"steps", std::move(steps)}, {"degraded_blocks", record.degraded_blocks},
          {"values", record.values},   {"values_kept", record.values_kept},
          {"digest", record.digest},   {"first_error", record.first_error.value_or("")}};
}

TrainingRecord record_from(const Report& report) {
  TrainingRecord record;
  for (const Report& step : report.at("steps")) {
    const auto time = [&](std::size_t at) { return Duration{step.at(at).get<Duration::rep>()}; };
    record.steps.push_back(
        {time(0), time(1), time(2), time(3), step.at(4), step.at(5), step.at(6)});
  }
  report.at("degraded_blocks").get_to(record.degraded_blocks);
  report.at("values").get_to(record.values);
  report.at("values_kept").get_to(record.values_kept);
  report.at("digest").get_to(record.digest);
  if (const std::string error = report.at("first_error"); !error.empty())
    record.first_error = error;
  return record;
}

}  // namespace triode
