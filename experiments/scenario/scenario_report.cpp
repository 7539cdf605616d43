#include "triode/experiments/scenario/scenario_report.hpp"

#include "triode/node/programs/aggregate.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

void add_switch(const Topology& topology, NodeId node, const SwitchReport& own,
                ScenarioReport& report) {
  const auto add_link = [&](NodeId from, NodeId to, const std::optional<LinkReport>& carried) {
    if (!carried || carried->frames == 0) return;
    report.links.push_back({topology.name(from), topology.name(to), *carried});
    report.network_bytes += carried->bytes;
    report.network_frames += carried->frames;
    report.lost_frames += carried->lost;
    report.queue_drops += carried->queue_drops;
  };
  std::uint64_t kernel_drops = 0;
  for (const PortReport& port : own.ports) {
    const NodeId peer = topology.link_end(node, port.port).peer;
    add_link(peer, node, port.link_in);
    add_link(node, peer, port.link_out);
    kernel_drops += port.kernel_drops;
  }
  if (own.frames_in == 0) return;
  const auto& jobs = own.programs.get<AggregateReport>();
  report.switches.push_back({topology.name(node), own.frames_in, own.forwarded, own.consumed,
                             own.dropped, jobs.partials, jobs.copiers, kernel_drops});
}

void warn_of_drops(ScenarioReport& report) {
  if (report.queue_drops > 0) {
    const char* cure = report.jobs.empty()
                           ? "; send less"
                           : ", and the protocol has no congestion control; lower `window`";
    report.warnings.push_back(
        fmt::format("full queues dropped {} frames{}, or raise `queue`", report.queue_drops, cure));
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
                        .plan = std::string{scenario.planner.name()},
                        .warnings = scenario.warnings,
                        .requests = planned_flows(scenario),
                        .sites = sites_report(scenario, outcome.sites)};
  for (const ScenarioJob& job : scenario.jobs) {
    report.jobs.push_back(
        JobReport::of(scenario, job, roles.at(job.id()), outcome, report.warnings));
    if (!report.error) report.error = report.jobs.back().error;
  }
  for (const auto& [node, own] : outcome.switches) add_switch(topology, node, own, report);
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
  return report;
}

}  // namespace triode
