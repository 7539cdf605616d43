// What came of a scenario, in virtual time or live, before it is summed up in a report.
#pragma once

#include "triode/experiments/workload/training_record.hpp"
#include "triode/node/switch/switch_report.hpp"

namespace triode {

// With neither a record nor a failure, the rank crashed as the scenario said.
struct RankOutcome {
  std::optional<TrainingRecord> record;
  std::optional<std::string> failure;
};

struct JobOutcome {
  std::vector<RankOutcome> ranks;
  std::size_t window = 0;                // that the workers used
  std::optional<std::string> violation;  // of a promise, beyond what the records show
};

struct TrafficOutcome {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

struct RequestOutcome {
  std::size_t sent = 0;
  std::size_t wrong = 0;
  std::size_t rejected = 0;
  std::vector<Duration> latencies;  // of those that had a result
};

struct SiteOutcome {
  std::uint64_t operations_done = 0;
  std::uint64_t queue_drops = 0;
  TRIODE_JSON_FIELDS(operations_done, queue_drops)
};

struct ScenarioOutcome {
  bool is_live = false;
  std::map<JobId, JobOutcome> jobs;
  std::vector<TrafficOutcome> traffic;
  std::vector<RequestOutcome> requests;
  std::vector<SiteOutcome> sites;
  std::map<NodeId, SwitchReport> switches;
};

}  // namespace triode
