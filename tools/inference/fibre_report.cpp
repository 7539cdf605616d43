#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/tools/inference/reports.hpp"
#include "triode/tools/plan/planned.hpp"
#include "triode/tools/scenario/request_summary.hpp"
#include "triode/tools/sim/simulation.hpp"

namespace triode {
namespace {

// Null if a stream lacks its time.
Report mean_over_requests(const photonics::FibreProblem& fibre, const Report& flows,
                          const char* pointer) {
  const Report::json_pointer where{pointer};
  double mean = 0;
  for (std::size_t index = 0; const photonics::Stream& stream : fibre.streams) {
    const Report& flow = flows[index++];
    if (!flow.contains(where)) return nullptr;
    mean += fibre.share_of(stream) * flow.at(where).get<double>();
  }
  return mean;
}

Report streams_report(Scenario& scenario, bool simulates) {
  const Report whole =
      simulates ? simulate(scenario, roles_for(scenario)) : planned_requests(scenario);
  Report flows = Report::array();
  for (const Report& flow : whole.at("requests")) {
    if (flow.contains("chain")) flows.push_back(flow);
  }
  const photonics::FibreProblem& fibre = scenario.computing.fibre;
  const auto& bound = scenario.computing.plan.lower_bound;
  const Report predicted = mean_over_requests(fibre, flows, "/predicted_us");
  Report report{{"optimal", !bound},
                {"lower_bound_us", bound ? Report(bound->count()) : predicted},
                {"predicted_us", predicted},
                {"simulated_us", mean_over_requests(fibre, flows, "/latency_us/mean")},
                {"requests", flows},
                {"sites", whole.at("sites")},
                {"warnings", whole.value("warnings", scenario.warnings)}};
  if (whole.contains("error")) report["error"] = whole.at("error");
  return report;
}

}  // namespace

Report fibre_report(Scenario& scenario, bool simulates) {
  if (scenario.computing.fibre.streams.empty()) {
    scenario.source.fail("request", "there is nothing to place; add a [[request]] with a `chain`");
  }
  Report report = new_report();
  report.update(streams_report(scenario, simulates));
  report["servers_alone"] = nullptr;
  if (!scenario.source.has("server")) return report;

  const std::array no_transponders{std::string{"planner.transponders=false"}};
  try {
    Scenario baseline = Scenario::read(scenario.source.with(no_transponders));
    const Report& alone = report["servers_alone"] = streams_report(baseline, simulates);
    for (const std::string warning : alone.at("warnings")) {
      if (std::ranges::count(scenario.warnings, warning) > 0) continue;
      report.at("warnings").push_back("with the servers alone: " + warning);
    }
  } catch (const InputError& error) {
    report.at("warnings")
        .push_back(fmt::format("the servers alone have no plan: {}", error.what()));
  }
  return report;
}

}  // namespace triode
