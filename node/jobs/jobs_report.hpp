// What a switch reports of its jobs, by the role that it has in each.
#pragma once

#include "triode/node/jobs/jobs.hpp"
#include "triode/platform/formats/measures_report.hpp"
#include "triode/platform/formats/metrics.hpp"
#include "triode/straggler/work_report.hpp"

namespace triode {

struct SharingReport {
  std::size_t micro_batches = 0;
  double patience = 0;
  std::optional<double> micro_batch_ms;  // as the root has learned it
  TRIODE_JSON_FIELDS(micro_batches, patience, micro_batch_ms)
};

struct WorkerHealthReport {
  Rank rank;
  Condition health = Condition::healthy;
  std::optional<double> contribution;  // none until there is a result
  std::uint64_t straggled_calls = 0;
  std::uint64_t sat_out_calls = 0;
  std::uint64_t missed_blocks = 0;
  std::uint64_t late_blocks = 0;
  Omittable<RankWorkReport> work;
  TRIODE_JSON_FIELDS(rank, health, contribution, straggled_calls, sat_out_calls, missed_blocks,
                     late_blocks, work)
};

struct SpreadReport {
  std::optional<double> p50, p99, max;
  TRIODE_JSON_FIELDS(p50, p99, max)
};

struct DetectionReport {
  std::uint64_t count = 0;
  double mean = 0, min = 0, max = 0;
  TRIODE_JSON_FIELDS(count, mean, min, max)
};

struct RootReport {
  JobId id;
  std::size_t workers = 0;
  Format format = Format::full;
  ValueType values = ValueType::float32;
  std::string policy;
  double timeout_ms = 0;
  std::size_t quorum = 0, block = 0, window = 0, history = 0, runs = 0;
  std::uint64_t blocks = 0, degraded_blocks = 0, aged_blocks = 0, overflowed_blocks = 0;
  std::uint64_t discarded_blocks = 0, open_blocks = 0, results_repeated = 0;
  std::optional<double> contribution;
  SpreadReport spread_ms;
  std::optional<DetectionReport> detection_ms;
  std::vector<Rank> stragglers;
  std::vector<WorkerHealthReport> ranks;
  Omittable<SharingReport> sharing;
  Omittable<std::string> policy_fault;
  Omittable<MeasuresReport> policy_measures;
  TRIODE_JSON_FIELDS(id, workers, format, values, policy, timeout_ms, quorum, block, window,
                     history, runs, blocks, degraded_blocks, aged_blocks, overflowed_blocks,
                     discarded_blocks, open_blocks, results_repeated, contribution, spread_ms,
                     detection_ms, stragglers, ranks, sharing, policy_fault, policy_measures)
};

struct PartialReport {
  JobId id;
  std::string parent;
  std::uint64_t slots = 0, summed = 0, passed = 0, parts = 0, flushed = 0, discarded = 0;
  std::uint64_t results = 0;
  TRIODE_JSON_FIELDS(id, parent, slots, summed, passed, parts, flushed, discarded, results)
};

struct CopierReport {
  JobId id;
  std::string feeder;
  std::uint64_t results = 0;
  TRIODE_JSON_FIELDS(id, feeder, results)
};

struct JobsReport {
  static JobsReport of(const JobManager& running, std::optional<JobId> only = {});

  std::vector<RootReport> jobs;
  std::vector<PartialReport> partials;
  std::vector<CopierReport> copiers;  // every partial can copy too
  TRIODE_JSON_FIELDS(jobs, partials, copiers)
};

// The report as text and as metrics. A table begins with a blank line, unless it is empty.
std::string roots_table(const JobsReport& report);
std::string relays_table(const JobsReport& report);
void add_job_metrics(const JobsReport& report, Metrics& metrics);

}  // namespace triode
