#include "triode/experiments/sim/plan_comparison.hpp"

#include <iterator>

#include "triode/experiments/sim/simulation.hpp"

namespace triode {
namespace {

Scenario as_in_the_model(Scenario scenario) {
  Topology topology = scenario.topology();
  for (std::size_t cable = 0; cable < topology.cables().size(); ++cable) {
    topology.cable(cable).loss = 0;
    topology.cable(cable).jitter = {};
  }
  scenario.network = Network{std::move(topology)};
  scenario.traffic.clear();
  scenario.apps.clear();
  scenario.events.clear();
  scenario.host_jobs.clear();
  scenario.grain = 1;
  scenario.duration.reset();
  scenario.warnings.clear();
  for (ScenarioJob& job : scenario.jobs) {
    job.workload.buckets = {{job.workload.length()}};
    job.workload.steps = 1;
    job.workload.schedule = {.job = job.id(), .workers = job.workers()};
    job.start = {};
    job.config.source = job.config.source.with(std::array<std::string, 1>{"policy=wait"});
    job.config.mitigation.policy = PolicyKind::wait;
    job.config.job.micro_batches = 0;
  }
  return scenario;
}

}  // namespace

void add_simulation(const ScenarioPlan& planned, PlanReport& report) {
  const ScenarioReport run = simulate(as_in_the_model(planned.scenario), planned.roles());
  if (run.error) throw RunError{"in simulation, " + *run.error};
  for (std::size_t j = 0; j < run.jobs.size(); ++j) {
    const double time = run.jobs[j].iteration_ms.value_or(TimeSummary{}).mean;
    report.jobs[j].simulated_ms = time;
    report.simulated_ms = std::max(report.simulated_ms.value_or(0), time);
  }
  report.simulated_bytes = run.network_bytes;
  if (report.warnings) std::ranges::copy(run.warnings, std::back_inserter(*report.warnings));
}

ComparisonReport ComparisonReport::of(const Scenario& scenario,
                                      std::span<const planning::Algorithm> algorithms,
                                      bool simulates) {
  ComparisonReport report{.seed = scenario.seed, .warnings = scenario.warnings};
  for (const planning::Algorithm algorithm : algorithms) {
    Entry& entry =
        report.plans.emplace_back(Entry{std::string{word_for(algorithm, algorithm_words)}});
    try {
      const auto start = std::chrono::steady_clock::now();
      const ScenarioPlan planned{scenario, algorithm};
      const Duration taken = std::chrono::steady_clock::now() - start;
      PlanReport plan = PlanReport::of(planned);
      plan.planning_ms = reported_milliseconds(taken);
      if (simulates) add_simulation(planned, plan);
      const auto all = plan.warnings.value_or(scenario.warnings);
      for (const std::string& own : std::span{all}.subspan(scenario.warnings.size()))
        report.warnings.push_back(fmt::format("{}: {}", entry.algorithm, own));
      plan.seed.reset();
      plan.links.reset();
      plan.warnings.reset();
      entry.plan = std::move(plan);
    } catch (const InputError& error) {
      entry.refusal = error.what();
    }
  }
  if (std::ranges::none_of(report.plans, [](const Entry& each) { return each.plan.has_value(); }))
    throw InputError{report.plans.at(0).refusal.value_or("")};
  return report;
}

}  // namespace triode
