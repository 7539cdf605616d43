#include "triode/tools/scenario/outcome.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/tools/scenario/job_summary.hpp"
#include "triode/tools/scenario/request_summary.hpp"

namespace triode {
namespace {

// Each way of each link that carried anything.
Report links_report(const Topology& topology, const ScenarioOutcome& outcome) {
  Report links = Report::array();
  const auto add = [&](NodeId from, NodeId to, const Report& port, const char* way) {
    if (!port.contains(way) || port.at(way).at("frames") == 0) return;
    links.push_back({{"from", topology.name(from)}, {"to", topology.name(to)}});
    links.back().update(port.at(way));
  };
  for (const auto& [node, report] : outcome.switches) {
    for (const Report& port : report->at("ports")) {
      const NodeId peer = topology.socket(node, Port{port.at("port").get<std::uint32_t>()}).peer;
      add(peer, node, port, "link_in");
      add(node, peer, port, "link_out");
    }
  }
  return links;
}

Report switches_report(const Topology& topology, const ScenarioOutcome& outcome) {
  Report switches = Report::array();
  for (const auto& [node, report] : outcome.switches) {
    if (report->at("frames_in") == 0) continue;
    Report entry{{"name", topology.name(node)}};
    for (const char* key :
         {"frames_in", "forwarded", "consumed", "dropped", "partials", "copiers"}) {
      entry[key] = report->at(key);
    }
    std::uint64_t kernel_drops = 0;
    for (const Report& port : report->at("ports")) {
      kernel_drops += port.at("kernel_drops").get<std::uint64_t>();
    }
    entry["kernel_drops"] = kernel_drops;
    switches.push_back(std::move(entry));
  }
  return switches;
}

Report traffic_report(const Scenario& scenario, const ScenarioOutcome& outcome) {
  Report flows = Report::array();
  for (std::size_t i = 0; i < outcome.traffic.size(); ++i) {
    flows.push_back({{"from", scenario.topology().name(scenario.traffic[i].from)},
                     {"to", scenario.topology().name(scenario.traffic[i].to)},
                     {"sent", outcome.traffic[i].sent},
                     {"received", outcome.traffic[i].received}});
  }
  return flows;
}

std::uint64_t total_of(const Report& entries, const char* key) {
  std::uint64_t total = 0;
  for (const Report& entry : entries) total += entry.at(key).get<std::uint64_t>();
  return total;
}

}  // namespace

Report scenario_report(const Scenario& scenario, const Roles& roles,
                       const ScenarioOutcome& outcome) {
  std::vector<std::string> warnings = scenario.warnings;
  Report jobs = Report::array();
  for (const ScenarioJob& job : scenario.jobs) {
    jobs.push_back(job_summary(scenario, job, roles.at(job.id()), outcome, warnings));
  }
  const Report links = links_report(scenario.topology(), outcome);
  const Report switches = switches_report(scenario.topology(), outcome);
  if (const std::uint64_t drops = total_of(links, "queue_drops"); drops > 0) {
    const char* cure = scenario.jobs.empty()
                           ? "; send less"
                           : ", and the protocol has no congestion control; lower `window`";
    warnings.push_back(
        fmt::format("full queues dropped {} frames{}, or raise `queue`", drops, cure));
  }
  if (const std::uint64_t drops = total_of(switches, "kernel_drops"); drops > 0) {
    warnings.push_back(fmt::format(
        "this machine could not keep up, and dropped {} frames; lower the links' `rate`", drops));
  }

  for (std::size_t i = 0; i < outcome.traffic.size(); ++i) {
    if (outcome.traffic[i].sent > 0 || scenario.traffic[i].rate == BitRate{}) continue;
    warnings.push_back(fmt::format("the run was over before the `start` of flow {}", i + 1));
  }

  const Report requests = request_summary(scenario, outcome, warnings);
  Report report = new_report();
  report.update({{"triode", triode_version()},
                 {"sources", triode_sources()},
                 {"live", outcome.is_live},
                 {"seed", scenario.seed},
                 {"plan", scenario.planner.name()},
                 {"jobs", jobs},
                 {"network_bytes", total_of(links, "bytes")},
                 {"network_frames", total_of(links, "frames")},
                 {"lost_frames", total_of(links, "lost")},
                 {"queue_drops", total_of(links, "queue_drops")},
                 {"traffic", traffic_report(scenario, outcome)},
                 {"switches", switches},
                 {"links", links},
                 {"warnings", warnings}});
  for (const Report& job : jobs) {
    if (job.contains("error") && !report.contains("error")) report["error"] = job.at("error");
  }
  // A job's error comes first, as no request is sent if a job cannot begin.
  for (const auto& [key, part] : requests.items()) report.emplace(key, Report(part));
  return report;
}

}  // namespace triode
