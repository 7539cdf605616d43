#include "triode/experiments/scenario/scenario_report.hpp"

#include "triode/node/programs/aggregate.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

constexpr std::size_t links_with_series = 4;

void add_switch(const Topology& topology, NodeId node, const SwitchReport& own, Time origin,
                ScenarioReport& report) {
  const auto add_link = [&](NodeId from, NodeId to, const std::optional<LinkReport>& link) {
    if (!link || !link->totals || link->totals->frames == 0) return;
    const LinkTotals& carried = *link->totals;
    report.links.push_back({topology.name(from), topology.name(to), carried});
    if (link->queue_bytes)
      report.links.back().queue_bytes = SeriesReport::of(*link->queue_bytes, origin);
    report.network_bytes += carried.bytes;
    report.network_frames += carried.frames;
    report.lost_frames += carried.lost;
    report.queue_drops += carried.queue_drops;
    report.marks += carried.marks;
  };
  std::uint64_t kernel_drops = 0;
  for (const PortReport& port : own.ports) {
    const NodeId peer = topology.link_end(node, port.port).peer;
    add_link(peer, node, port.link_in);
    add_link(node, peer, port.link_out);
    kernel_drops += port.kernel_drops;
  }
  if (own.frames_in == 0 && own.counters.empty()) return;
  const auto& jobs = own.programs.get<AggregateReport>();
  report.switches.push_back({topology.name(node), own.frames_in, own.forwarded, own.consumed,
                             own.dropped, jobs.partials, jobs.copiers, kernel_drops, own.program,
                             own.counters});
  if (const auto& queue = own.aggregation_queue; queue && queue->totals) {
    report.switches.back().aggregation_queue = *queue->totals;
    report.marks += queue->totals->marks;
  }
}

// A series for every link would make a large fabric's report hundreds of times as long.
void keep_series_of_longest_queues(std::vector<ScenarioReport::BusyLink>& links) {
  std::vector<ScenarioReport::BusyLink*> ranked;
  ranked.reserve(links.size());
  for (auto& link : links) ranked.push_back(&link);
  std::ranges::sort(ranked, std::greater{}, [&](const auto* link) {
    const LinkTotals totals = link->carried.value_or(LinkTotals{});
    return std::tuple{totals.marks, totals.peak_queue_bytes, links.data() - link};
  });
  for (std::size_t i = links_with_series; i < ranked.size(); ++i) ranked[i]->queue_bytes.reset();
}

AppReport app_report(const Topology& topology, const ScenarioApp& app,
                     std::span<const AppOutcome> outcomes) {
  // To the nanosecond, as an app may take only microseconds.
  const auto in_milliseconds = [](Duration time) {
    return static_cast<double>(time.count()) / 1e6;
  };
  AppReport report{
      .name = app.name, .program = app.program, .background = app.is_background, .finished_ms = 0};
  std::vector<MeasuresRecord> records;
  for (const AppOutcome& own : outcomes) {
    auto& host = report.hosts.emplace_back(AppReport::OnHost{
        .host = topology.name(app.hosts.at(records.size())),
        .measures = MeasuresReport::of({&records.emplace_back(own.measures), 1})});
    if (own.finished) host.finished_ms = in_milliseconds(*own.finished);
    report.finished_ms = own.finished && report.finished_ms
                             ? std::max(report.finished_ms, host.finished_ms)
                             : std::nullopt;
  }
  report.measures = MeasuresReport::of(records);
  return report;
}

void warn_of_drops(ScenarioReport& report) {
  // Congestion control takes the odd drop in its stride.
  const bool all_respond =
      !report.jobs.empty() && std::ranges::all_of(report.jobs, [](const JobReport& job) {
        return job.congestion == CongestionControl::ecn;
      });
  if (report.queue_drops > (all_respond ? report.network_frames / 100 : 0)) {
    const bool has_fixed_window = std::ranges::any_of(report.jobs, [](const JobReport& job) {
      return job.congestion == CongestionControl::none;
    });
    report.warnings.push_back(fmt::format(
        "full queues dropped {} frames; {}, or raise `queue`", report.queue_drops,
        has_fixed_window ? "remove congestion = \"none\", lower `window`" : "send less"));
  }
  std::uint64_t drops = 0;
  for (const auto& each : report.switches) drops += each.kernel_drops;
  if (drops == 0) return;
  report.warnings.push_back(fmt::format(
      "this machine could not keep up, and dropped {} frames; lower the links' `rate`", drops));
}

}  // namespace

ScenarioReport ScenarioReport::of(const Scenario& scenario, const Roles& roles,
                                  const ScenarioOutcome& outcome) {
  const Topology& topology = scenario.topology();
  ScenarioReport report{.triode = triode_version(),
                        .sources = triode_sources(),
                        .live = outcome.is_live,
                        .seed = scenario.seed,
                        .grain = outcome.grain,
                        .plan = std::string{scenario.planner.name()},
                        .warnings = scenario.warnings,
                        .requests = planned_flows(scenario),
                        .sites = sites_report(scenario, outcome.sites)};
  for (const ScenarioJob& job : scenario.all_jobs()) {
    report.jobs.push_back(JobReport::of(scenario, job, roles, outcome, report.warnings));
    if (!report.error) report.error = report.jobs.back().error;
  }
  for (const auto& [node, own] : outcome.switches)
    add_switch(topology, node, own, outcome.origin, report);
  keep_series_of_longest_queues(report.links);
  if (const std::size_t missed = scenario.events.size() - outcome.events_done; missed > 0)
    report.warnings.push_back(fmt::format("the run was over before {} of its events", missed));
  warn_of_drops(report);
  for (std::size_t i = 0; const auto& [sent, received] : outcome.traffic) {
    const Traffic& flow = scenario.traffic[i++];
    report.traffic.push_back({topology.name(flow.from), topology.name(flow.to), sent, received});
    if (sent > 0 || flow.rate == BitRate{}) continue;
    report.warnings.push_back(fmt::format("the run was over before the `start` of flow {}", i));
  }
  const auto failure = add_results(report.requests, outcome.requests, report.warnings);
  // A job's error comes first, as no request is sent if a job cannot begin.
  if (!report.error) report.error = failure;
  if (outcome.fault) report.error = outcome.fault;
  for (std::size_t i = 0; i < scenario.apps.size(); ++i)
    report.apps.push_back(app_report(topology, scenario.apps[i], outcome.apps.at(i)));
  report.warnings.insert(report.warnings.end(), outcome.warnings.begin(), outcome.warnings.end());
  return report;
}

}  // namespace triode
