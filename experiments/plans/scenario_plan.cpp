#include "triode/experiments/plans/scenario_plan.hpp"

#include <iterator>

#include "triode/experiments/plans/plan_file.hpp"
#include "triode/planning/multicast/reconfiguration.hpp"

namespace triode {
namespace {

using planning::Algorithm;

std::optional<std::string> stop_of_solver(const ScenarioPlan& planned) {
  const auto& proof = planned.plan.proof;
  if (!proof) return std::nullopt;
  const double percent = 100 * planned.gap();
  if (planned.algorithm == Algorithm::dina) {
    if (!proof->has_stopped) return std::nullopt;
    return fmt::format(
        "the relaxation is beyond the solver's limit, so `dina` searched from the baselines alone; "
        "its gap to the bound of the workers' own links is {:.1f}%",
        percent);
  }
  if (!proof->is_restricted && !proof->has_stopped && !planned.plan.is_as_solved) {
    return fmt::format(
        "`exact` covers only plans whose results descend the same trees, so this one is not proved "
        "optimal; its gap to the best of those is {:.1f}%",
        percent);
  }
  if (proof->is_restricted) {
    return fmt::format(
        "the problem is beyond the size limit of `exact`, which was offered only some roots and "
        "partials; the plan is not proved optimal, and its gap is at most {:.1f}%",
        percent);
  }
  if (!proof->has_stopped) return std::nullopt;
  return fmt::format(
      "`exact` stopped at its limit, so the plan is not proved optimal: the gap is {:.1f}% in "
      "time, and {:.1f}% in load; raise planner.nodes",
      percent, 100 * proof->load_gap);
}

std::map<JobId, planning::Claims> claims_by_job(const Scenario& scenario, const Roles& roles) {
  planning::PlanningProblem problem = problem_of(scenario);
  std::erase_if(problem.jobs, [&](const planning::Job& job) { return !roles.contains(job.id); });
  std::vector<JobRoles> in_order(problem.jobs.size());
  for (std::size_t j = 0; j < in_order.size(); ++j) in_order[j] = roles.at(problem.jobs[j].id);
  planning::CostModel model{std::move(problem)};
  std::map<JobId, planning::Claims> claims;
  for (planning::Claims& each : planning::claims_of(model, in_order)) {
    const JobId id = model.jobs()[claims.size()].id;
    claims[id] = std::move(each);
  }
  return claims;
}

}  // namespace

ScenarioPlan::ScenarioPlan(const Scenario& its_scenario, Algorithm its_algorithm)
    : scenario{its_scenario},
      algorithm{its_algorithm},
      model{problem_of(scenario)},
      plan{planning::make_plan(model, algorithm, scenario.planner.options)} {
  for (std::size_t j = 0; j < plan.jobs.size(); ++j) {
    const JobConfig& config = scenario.jobs[j].config;
    if (config.source.has("gap")) plan.jobs[j].gap = config.job.gap;
    if (config.job.congestion != CongestionControl::none)
      plan.jobs[j].gap = std::min(plan.jobs[j].gap, gap_range.max);
    if (plan.jobs[j].gap <= gap_range.max) continue;
    config.source.fail(
        "block",
        fmt::format(
            "job {} could send less than a block a second; lower this, or raise the links' `rate`",
            config.job.id.value()));
  }
}

Roles ScenarioPlan::roles() const {
  Roles all;
  for (std::size_t j = 0; j < plan.jobs.size(); ++j) all[scenario.jobs[j].id()] = plan.jobs[j];
  return all;
}

std::optional<planning::Seconds> ScenarioPlan::lower_bound() const {
  if (!plan.proof) return std::nullopt;
  return std::min({plan.proof->min_streaming, plan.forecast.streaming, plan.forecast.longest});
}

double ScenarioPlan::gap() const {
  return plan.proof ? std::max(1 - (plan.proof->min_streaming / plan.forecast.streaming), 0.0) : 0;
}

std::vector<std::string> ScenarioPlan::warnings() const {
  std::vector<std::string> found;
  if (auto stop = stop_of_solver(*this)) found.push_back(std::move(*stop));
  for (std::size_t j = 0; j < plan.jobs.size(); ++j) {
    const ScenarioJob& job = scenario.jobs[j];
    const auto warn = [&](std::string_view text) {
      found.push_back(fmt::format("job {}: {}", job.id().value(), text));
    };
    const planning::JobForecast& forecast = plan.forecast.jobs[j];
    if (forecast.limit == planning::JobForecast::Limit::window && forecast.shares_a_resource &&
        !model.jobs()[j].is_responsive) {
      warn(
          "its window limits it, and it shares a link or an adder, so it may be slower than "
          "predicted");
    }
    if (std::ranges::count(plan.refused_sessions, j) > 0) {
      warn(
          "no tree for its results had room at the planned rate, so the jobs on its links are "
          "paced more slowly");
    }
    const bool wants_a_server = algorithm == Algorithm::server || algorithm == Algorithm::atp ||
                                algorithm == Algorithm::nearest;
    if (model.jobs()[j].tree) {
      if (algorithm != Algorithm::dina)
        warn("it gives its own `partials`, so no algorithm chooses its roles");
    } else if (wants_a_server && !job.server && !job.root) {
      warn("it has no `server`, so a switch is its root");
    }
  }
  return found;
}

Roles roles_for(Scenario& scenario) {
  if (scenario.jobs.empty()) return {};
  if (const auto* file = std::get_if<std::filesystem::path>(&scenario.planner.source)) {
    return PlanFile{*file}.roles_in(scenario, scenario.warnings);
  }
  const auto* algorithm = std::get_if<Algorithm>(&scenario.planner.source);
  if (algorithm == nullptr) {
    if (scenario.planner.options.multicast)
      scenario.warnings.emplace_back("`racks` is no planner, so planner.trees is idle");
    return rack_roles(scenario);
  }
  const ScenarioPlan planned{scenario, *algorithm};
  std::ranges::move(planned.warnings(), std::back_inserter(scenario.warnings));
  return planned.roles();
}

Roles stand_in_roles_for(Scenario& scenario) {
  const auto* algorithm = std::get_if<Algorithm>(&scenario.planner.source);
  if (algorithm == nullptr || (*algorithm != Algorithm::dina && *algorithm != Algorithm::exact)) {
    return roles_for(scenario);
  }
  Roles roles = ScenarioPlan{scenario, Algorithm::server}.roles();
  for (const ScenarioJob& job : scenario.jobs)
    roles.at(job.id()).window = job.config.job.window.value_or(1);
  return roles;
}

std::vector<Reconfiguration::Step> Reconfiguration::between(const Scenario& scenario,
                                                            const Roles& before, const Roles& after,
                                                            const std::set<JobId>& unchanged) {
  auto old_claims = claims_by_job(scenario, before);
  const Topology& topology = scenario.topology();
  planning::LinkOccupancy others{2 * (topology.cables().size() + topology.size())};
  std::vector<JobId> movers;
  std::vector<planning::JobMove> changes;
  for (auto& [id, claims] : claims_by_job(scenario, after)) {
    if (unchanged.contains(id)) {
      others.take(claims);
      continue;
    }
    movers.push_back(id);
    changes.push_back({.before = std::move(old_claims[id]),
                       .after = std::move(claims),
                       .size = static_cast<double>(scenario.job(id).size().bytes)});
  }
  std::vector<Step> steps;
  for (const planning::Step& step : planning::steps_for(changes, others)) {
    Step& named = steps.emplace_back();
    for (const std::size_t change : step.paused) named.paused.push_back(movers[change]);
    for (const std::size_t change : step.moved) named.moved.push_back(movers[change]);
  }
  return steps;
}

}  // namespace triode
