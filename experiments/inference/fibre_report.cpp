#include "triode/experiments/inference/fibre_report.hpp"

#include "triode/experiments/plans/scenario_plan.hpp"
#include "triode/experiments/sim/simulation.hpp"

namespace triode {
namespace {

// The mean latency over all requests of the flows that have a chain of operations. Empty if one of
// those flows has no latency.
std::optional<double> mean_latency_of(const Scenario& scenario,
                                      const std::vector<FlowReport>& flows) {
  const photonics::FibreProblem& fibre = scenario.computing.fibre;
  double mean = 0;
  for (std::size_t stream = 0; const FlowReport& flow : flows) {
    if (!flow.route) continue;
    const auto own = flow.mean_us();
    if (!own) return std::nullopt;
    mean += fibre.share_of(fibre.streams[stream++]) * *own;
  }
  return mean;
}

FibrePlacement placement_of(Scenario& scenario, bool simulates) {
  const auto& bound = scenario.computing.plan.lower_bound;
  FibrePlacement placement{.optimal = !bound,
                           .requests = planned_flows(scenario),
                           .sites = sites_report(scenario, {}),
                           .warnings = scenario.warnings};
  placement.predicted_us = mean_latency_of(scenario, placement.requests);
  placement.lower_bound_us = bound ? bound->count() : placement.predicted_us;
  if (simulates) {
    const ScenarioReport run = simulate(scenario, roles_for(scenario));
    placement.simulated_us = mean_latency_of(scenario, run.requests);
    placement.requests = run.requests;
    placement.sites = run.sites;
    placement.warnings = run.warnings;
    placement.error = run.error;
  }
  std::erase_if(placement.requests, [](const FlowReport& flow) { return !flow.route; });
  return placement;
}

}  // namespace

FibreReport FibreReport::of(Scenario& scenario, bool simulates) {
  if (scenario.computing.fibre.streams.empty()) {
    scenario.source.fail("request", "there is nothing to place; add a [[request]] with a `chain`");
  }
  FibreReport report{placement_of(scenario, simulates)};
  if (!scenario.source.has("server")) return report;
  const std::array no_transponders{std::string{"planner.transponders=false"}};
  try {
    Scenario baseline = Scenario::read(scenario.source.with(no_transponders));
    const FibrePlacement& alone = report.servers_alone.emplace(placement_of(baseline, simulates));
    for (const std::string& warning : alone.warnings) {
      if (std::ranges::count(scenario.warnings, warning) == 0)
        report.warnings.push_back("with the servers alone: " + warning);
    }
  } catch (const InputError& error) {
    report.warnings.push_back(fmt::format("the servers alone have no plan: {}", error.what()));
  }
  return report;
}

}  // namespace triode
