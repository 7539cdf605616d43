// What came of a scenario, in virtual time or live, before it is summed up in a report.
#pragma once

#include "triode/experiments/workload/training_record.hpp"
#include "triode/node/switch/switch_report.hpp"
#include "triode/platform/formats/measures_report.hpp"

namespace triode {

// With neither a record nor a failure, the rank crashed as the scenario said.
struct RankOutcome {
  std::optional<TrainingRecord> record;
  std::optional<std::string> failure;
  std::size_t window = 0;  // that it used, if it ran live
  std::uint64_t resends = 0;
  // Of rank 0 alone: every rank gets the same results, with the same marks.
  Omittable<SeriesRecord> result_bytes, congestion_window;
  TRIODE_JSON_FIELDS(record, failure, window, resends, result_bytes, congestion_window)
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
  TRIODE_JSON_FIELDS(sent, wrong, rejected, latencies)
};

struct SiteOutcome {
  std::uint64_t operations_done = 0;
  std::uint64_t queue_drops = 0;
  TRIODE_JSON_FIELDS(operations_done, queue_drops)
};

// Of one app on one host.
struct AppOutcome {
  MeasuresRecord measures;
  std::optional<Duration> finished;
  std::optional<std::string> fault;
  // What stock apps record beyond their measures.
  Omittable<RankOutcome> rank;
  Omittable<RequestOutcome> requests;
  TRIODE_JSON_FIELDS(measures, finished, fault, rank, requests)
};

struct ScenarioOutcome {
  bool is_live = false;
  std::size_t grain = 1;
  Time origin;  // when the run began, on the clock of the series
  std::size_t events_done = 0;
  std::map<JobId, JobOutcome> jobs;
  std::vector<TrafficOutcome> traffic;
  std::vector<RequestOutcome> requests;
  std::vector<SiteOutcome> sites;
  std::vector<std::vector<AppOutcome>> apps;  // for each [[app]], by host
  std::optional<std::string> fault;           // of an app or a program, which ended the run
  std::vector<std::string> warnings;
  std::map<NodeId, SwitchReport> switches;
};

}  // namespace triode
