// The one report of a scenario, whether it was simulated or ran in the lab.
#pragma once

#include "triode/experiments/scenario/job_report.hpp"
#include "triode/experiments/scenario/request_report.hpp"

namespace triode {

// An [[app]]: its measures over all its hosts, and on each.
struct AppReport {
  struct OnHost {
    std::string host;
    std::optional<double> finished_ms;  // from the start of the run
    Inlined<MeasuresReport> measures;
    TRIODE_JSON_FIELDS(host, finished_ms, measures)
  };

  std::string name, program;
  bool background = false;
  std::optional<double> finished_ms;  // the last, if it finished on every host
  Inlined<MeasuresReport> measures;
  std::vector<OnHost> hosts;
  TRIODE_JSON_FIELDS(name, program, background, finished_ms, measures, hosts)
};

struct ScenarioReport {
  struct TrafficFlow {
    std::string from, to;
    std::uint64_t sent = 0, received = 0;
    TRIODE_JSON_FIELDS(from, to, sent, received)
  };
  struct BusySwitch {
    std::string name;
    std::uint64_t frames_in = 0, forwarded = 0, consumed = 0;
    DropCounts::ByReason dropped;
    std::vector<PartialReport> partials;
    std::vector<CopierReport> copiers;
    std::uint64_t kernel_drops = 0;
    std::string program;
    std::map<std::string, std::uint64_t> counters;
    Omittable<LinkTotals> aggregation_queue;
    TRIODE_JSON_FIELDS(name, frames_in, forwarded, consumed, dropped, partials, copiers,
                       kernel_drops, program, counters, aggregation_queue)
  };
  // One direction of a link.
  struct BusyLink {
    std::string from, to;
    Inlined<LinkTotals> carried;
    Omittable<SeriesReport> queue_bytes;  // for the few with the longest queues
    TRIODE_JSON_FIELDS(from, to, carried, queue_bytes)
  };

  static ScenarioReport of(const Scenario& scenario, const Roles& roles,
                           const ScenarioOutcome& outcome);

  std::string triode, sources;
  bool live = false;
  std::uint64_t seed = 0, grain = 1;
  std::string plan;
  std::vector<JobReport> jobs;
  std::uint64_t network_bytes = 0, network_frames = 0, lost_frames = 0, queue_drops = 0, marks = 0;
  std::vector<TrafficFlow> traffic;
  std::vector<BusySwitch> switches;
  std::vector<BusyLink> links;
  std::vector<std::string> warnings;
  Omittable<std::string> error;  // if a job did not finish or broke a promise, or a request failed
  std::vector<FlowReport> requests;
  std::vector<SiteReport> sites;
  std::vector<AppReport> apps;
  TRIODE_JSON_FIELDS(triode, sources, live, seed, grain, plan, jobs, network_bytes, network_frames,
                     lost_frames, queue_drops, marks, traffic, switches, links, warnings, error,
                     requests, sites, apps)
};

}  // namespace triode
