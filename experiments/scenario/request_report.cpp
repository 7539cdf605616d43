#include "triode/experiments/scenario/request_report.hpp"

namespace triode {
namespace {

std::string site_name(const Topology& topology, const photonics::ComputeSite& site) {
  if (site.is_server) return topology.name(site.other);
  return topology.name(site.one) + '/' + topology.name(site.other);
}

std::vector<std::string> path_of(const Topology& topology, const photonics::StreamRoute& route,
                                 NodeId from) {
  std::vector path{topology.name(from)};
  for (const auto& [node, port, stage] : route.hops) {
    if (path.back() != topology.name(node)) path.push_back(topology.name(node));
    path.push_back(topology.name(topology.link_end(node, port).peer));
  }
  return path;
}

FlowReport planned_flow(const Scenario& scenario, const RequestFlow& flow) {
  const Topology& topology = scenario.topology();
  const NetworkComputing& computing = scenario.computing;
  FlowReport report{.from = topology.name(flow.from), .to = topology.name(flow.to)};
  if (const auto* call = std::get_if<RequestFlow::OfModel>(&flow.purpose)) {
    report.model = computing.models[call->index].file.name;
    return report;
  }
  const std::size_t index = std::get<RequestFlow::OfStream>(flow.purpose).index;
  const photonics::StreamRoute& route = computing.plan.routes[index];
  FlowReport::Route& way = report.route.emplace();
  for (std::size_t stage = 0; const std::size_t operation : computing.fibre.streams[index].chain) {
    way.chain.push_back({computing.fibre.operations[operation].name,
                         site_name(topology, computing.fibre.sites[route.stops[stage++].site])});
  }
  way.path = path_of(topology, route, flow.from);
  way.predicted_us = std::round(route.latency.count() * 1000) / 1000;
  return report;
}

}  // namespace

std::optional<double> FlowReport::mean_us() const {
  if (results) return results->latency_us ? std::optional{results->latency_us->mean} : std::nullopt;
  return route ? std::optional{route->predicted_us} : std::nullopt;
}

std::vector<FlowReport> planned_flows(const Scenario& scenario) {
  std::vector<FlowReport> flows(scenario.computing.flows.size());
  std::ranges::transform(scenario.computing.flows, flows.begin(),
                         std::bind_front(planned_flow, std::cref(scenario)));
  return flows;
}

std::vector<SiteReport> sites_report(const Scenario& scenario,
                                     std::span<const SiteOutcome> outcomes) {
  const photonics::FibreProblem& fibre = scenario.computing.fibre;
  const auto uses = photonics::SiteUse::of(fibre, scenario.computing.plan.routes);
  std::vector<SiteReport> sites;
  for (std::size_t index = 0; index < uses.size(); ++index) {
    if (uses[index].operations.empty()) continue;
    const photonics::ComputeSite& site = fibre.sites[index];
    SiteReport& entry =
        sites.emplace_back(SiteReport{.name = site_name(scenario.topology(), site),
                                      .kind = site.is_server ? "server" : "transponder"});
    for (const std::size_t operation : uses[index].operations)
      entry.operations.push_back(fibre.operations[operation].name);
    if (site.rate)
      entry.utilisation =
          uses[index].bits_a_second / static_cast<double>(site.rate->bits_per_second);
    if (!outcomes.empty()) entry.outcome = outcomes[index];
  }
  return sites;
}

std::optional<std::string> add_results(std::vector<FlowReport>& flows,
                                       std::span<const RequestOutcome> outcomes,
                                       std::vector<std::string>& warnings) {
  std::optional<std::string> error;
  for (std::size_t index = 0; const auto& [sent, wrong, rejected, latencies] : outcomes) {
    flows[index].results =
        FlowReport::Results{sent, latencies.size(), rejected, wrong == 0 && !latencies.empty(),
                            TimeSummary::of_latencies(latencies)};
    const std::string whose = fmt::format("[[request]] {}", ++index);
    if (wrong > 0) error = fmt::format("{}: {} results were wrong", whose, wrong);
    if (latencies.empty()) error = whose + ": no result came";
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
  return error;
}

}  // namespace triode
