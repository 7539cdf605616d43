// What came of a scenario, in virtual time or live, and its one report.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "triode/tools/report/report.hpp"
#include "triode/tools/scenario/roles.hpp"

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
};

struct ScenarioOutcome {
  bool is_live = false;
  std::map<JobId, JobOutcome> jobs;
  std::vector<TrafficOutcome> traffic;
  std::vector<RequestOutcome> requests;
  std::vector<SiteOutcome> sites;
  std::map<NodeId, std::shared_ptr<const Report>> switches;  // as `triode run` reports them
};

// It has an `error` if a job did not finish, or broke a promise.
Report scenario_report(const Scenario& scenario, const Roles& roles,
                       const ScenarioOutcome& outcome);

}  // namespace triode
