#include "triode/tools/scenario/request_summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "triode/tools/report/training_report.hpp"

namespace triode {
namespace {

std::string site_name(const Topology& topology, const photonics::Site& site) {
  if (site.is_server) return topology.name(site.other);
  return topology.name(site.one) + '/' + topology.name(site.other);
}

Report path_report(const Topology& topology, const photonics::StreamRoute& route, NodeId from) {
  Report path = Report::array({topology.name(from)});
  for (const auto& [node, port, stage] : route.hops) {
    if (path.back() != topology.name(node)) path.push_back(topology.name(node));
    path.push_back(topology.name(topology.socket(node, port).peer));
  }
  return path;
}

Report planned_flow(const Scenario& scenario, const RequestFlow& flow) {
  const Topology& topology = scenario.topology();
  const Computing& computing = scenario.computing;
  Report report{{"from", topology.name(flow.from)}, {"to", topology.name(flow.to)}};
  if (const auto* call = std::get_if<RequestFlow::OfModel>(&flow.purpose)) {
    report["model"] = computing.models[call->index].file.name;
    return report;
  }
  const std::size_t index = std::get<RequestFlow::OfStream>(flow.purpose).index;
  const photonics::StreamRoute& route = computing.plan.routes[index];
  for (std::size_t stage = 0; const std::size_t operation : computing.fibre.streams[index].chain) {
    report["chain"].push_back(
        {{"operation", computing.fibre.operations[operation].name},
         {"site", site_name(topology, computing.fibre.sites[route.stops[stage++].site])}});
  }
  report["path"] = path_report(topology, route, flow.from);
  report["predicted_us"] = std::round(route.latency.count() * 1000) / 1000;
  return report;
}

// Those that the plan uses.
Report sites_report(const Scenario& scenario, std::span<const SiteOutcome> outcomes) {
  const photonics::FibreProblem& fibre = scenario.computing.fibre;
  const auto uses = photonics::SiteUse::of(fibre, scenario.computing.plan.routes);
  Report sites = Report::array();
  for (std::size_t index = 0; index < uses.size(); ++index) {
    if (uses[index].operations.empty()) continue;
    const photonics::Site& site = fibre.sites[index];
    Report entry{{"name", site_name(scenario.topology(), site)},
                 {"kind", site.is_server ? "server" : "transponder"}};
    for (const std::size_t operation : uses[index].operations) {
      entry["operations"].push_back(fibre.operations[operation].name);
    }
    entry["utilisation"] =
        site.rate
            ? Report(uses[index].bits_a_second / static_cast<double>(site.rate->bits_per_second))
            : Report();
    if (!outcomes.empty()) {
      entry.update({{"operations_done", outcomes[index].operations_done},
                    {"queue_drops", outcomes[index].queue_drops}});
    }
    sites.push_back(std::move(entry));
  }
  return sites;
}

}  // namespace

Report planned_requests(const Scenario& scenario) {
  Report flows = Report::array();
  for (const RequestFlow& flow : scenario.computing.flows)
    flows.push_back(planned_flow(scenario, flow));
  return {{"requests", flows}, {"sites", sites_report(scenario, {})}};
}

Report request_summary(const Scenario& scenario, const ScenarioOutcome& outcome,
                       std::vector<std::string>& warnings) {
  Report report = planned_requests(scenario);
  report["sites"] = sites_report(scenario, outcome.sites);
  for (std::size_t index = 0; index < outcome.requests.size(); ++index) {
    const auto& [sent, wrong, rejected, latencies] = outcome.requests[index];
    report["requests"][index].update({{"sent", sent},
                                      {"received", latencies.size()},
                                      {"rejected", rejected},
                                      {"verified", wrong == 0 && !latencies.empty()},
                                      {"latency_us", latency_summary(latencies)}});
    const std::string whose = fmt::format("[[request]] {}", index + 1);
    if (wrong > 0) report["error"] = fmt::format("{}: {} results were wrong", whose, wrong);
    if (latencies.empty()) report["error"] = whose + ": no result came";
    if (rejected > 0) {
      warnings.push_back(
          fmt::format("{}: the switch rejected {} of {}, which would have waited over "
                      "lightning.longest_wait",
                      whose, rejected, sent));
    }
    if (const std::size_t missing = sent - rejected - latencies.size(); missing > 0) {
      warnings.push_back(
          fmt::format("{}: {} of {} were lost, or still on their way after its `deadline`", whose,
                      missing, sent));
    }
  }
  return report;
}

}  // namespace triode
