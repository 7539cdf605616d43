#include "triode/experiments/plans/plan_report.hpp"

#include <iterator>

#include "triode/planning/roles/nearest.hpp"

namespace triode {
namespace {

using planning::Algorithm;
using planning::Seconds;

// Rounded to the nanosecond.
double milliseconds(Seconds time) { return std::round(time.count() * 1e9) / 1e6; }

std::string limit_of(const ScenarioPlan& planned, const planning::JobForecast& job) {
  using enum planning::JobForecast::Limit;
  if (job.limit != resources) return job.limit == window ? "window" : "its own gap";
  const std::string first = planned.model.name_of(job.bottlenecks.front());
  return job.bottlenecks.size() == 1
             ? first
             : fmt::format("{}, and {} more", first, job.bottlenecks.size() - 1);
}

PlannedJob::StoreAndForward store_and_forward_of(const ScenarioPlan& planned, std::size_t j) {
  planning::CostModel model{planned.model.problem()};
  const planning::Job& job = model.jobs()[j];
  const planning::Tree& tree = planned.plan.jobs[j].up;
  const auto flat = planning::Tree::flat(tree.root, job.workers.size());
  return {milliseconds(planning::store_and_forward_time(model, job, tree)),
          planning::upward_hops(model, job, tree),
          milliseconds(planning::store_and_forward_time(model, job, flat)),
          planning::upward_hops(model, job, flat)};
}

PlannedJob job_of(const ScenarioPlan& planned, std::size_t j) {
  const Topology& topology = planned.scenario.topology();
  const ScenarioJob& job = planned.scenario.jobs[j];
  const JobRoles& roles = planned.plan.jobs[j];
  const planning::JobForecast& forecast = planned.plan.forecast.jobs[j];
  PlannedJob report{.id = job.id(),
                    .workers = job.workers(),
                    .root = topology.name(roles.root()),
                    .root_address = to_string(topology.address(roles.root()).ip),
                    .window = roles.window,
                    .gap_ns = roles.gap,
                    .round_trip_ms = milliseconds(forecast.round_trip),
                    .predicted_ms = milliseconds(forecast.time),
                    .network_bytes = forecast.load.bytes,
                    .limit = limit_of(planned, forecast),
                    .ranks = PlannedJob::routes_of(topology, job, roles)};
  if (planned.algorithm == Algorithm::nearest)
    report.store_and_forward = store_and_forward_of(planned, j);
  return report;
}

PlannedRole role_of(const Topology& topology, NodeId node, JobId id, const JobRoles& roles) {
  PlannedRole report{.node = topology.name(node),
                     .job = id,
                     .role = "copier",
                     .window = roles.window,
                     .inputs = roles.up.children_of(node),
                     .copies = roles.down.children_of(node)};
  if (roles.memory.contains(node)) report.memory = roles.memory.at(node).bytes;
  if (roles.down.relays.contains(node)) report.feeder = topology.name(roles.down.relays.at(node));
  if (roles.up.relays.contains(node)) {
    report.role = "partial";
    report.slots = roles.window;
    report.parent = topology.name(roles.up.relays.at(node));
  } else if (node == roles.root()) {
    report.role = topology.node(node).is_switch ? "root" : "server";
    report.slots = 2 * roles.window;
  }
  return report;
}

Inlined<PlanReport::Bounds> bounds_of(const ScenarioPlan& planned) {
  const auto& proof = planned.plan.proof;
  if (!proof) return std::nullopt;
  PlanReport::Bounds bounds{milliseconds(planned.lower_bound().value_or(Seconds{})), planned.gap(),
                            proof->is_restricted, proof->has_stopped};
  if (planned.algorithm != Algorithm::exact) return bounds;
  bounds.optimal = planned.plan.is_as_solved && !proof->is_restricted && !proof->has_stopped;
  bounds.load_gap = proof->load_gap;
  return bounds;
}

}  // namespace

std::vector<PlannedJob::RankRoute> PlannedJob::routes_of(const Topology& topology,
                                                         const ScenarioJob& job,
                                                         const JobRoles& roles) {
  std::vector<RankRoute> routes(job.workers());
  for (std::size_t rank = 0; rank < routes.size(); ++rank) {
    routes[rank] = {topology.name(job.hosts[rank]), topology.name(roles.up.parents[rank]),
                    topology.name(roles.down.parents[rank])};
  }
  return routes;
}

PlanReport PlanReport::of(const ScenarioPlan& planned) {
  const Topology& topology = planned.scenario.topology();
  const planning::Forecast& forecast = planned.plan.forecast;
  PlanReport report{.algorithm = std::string{word_for(planned.algorithm, algorithm_words)},
                    .trees = std::string{word_for(planned.plan.multicast, multicast_words)},
                    .seed = planned.scenario.seed,
                    .predicted_ms = milliseconds(forecast.longest),
                    .streaming_ms = milliseconds(forecast.streaming),
                    .network_bytes = forecast.load.bytes,
                    .server_bytes = forecast.server_load.bytes,
                    .bounds = bounds_of(planned)};
  for (std::size_t j = 0; j < forecast.jobs.size(); ++j) report.jobs.push_back(job_of(planned, j));

  const Roles all = planned.roles();
  for (const NodeId node : topology.nodes()) {
    const std::size_t earlier = report.roles.size();
    for (const auto& [id, own] : all) {
      if (own.has_role(node)) report.roles.push_back(role_of(topology, node, id, own));
    }
    if (topology.node(node).is_switch && report.roles.size() == earlier) ++report.forwarders;
  }
  std::vector<LinkLoad>& loads = report.links.emplace();
  for (std::size_t link = 0; link < forecast.link_loads.size(); ++link) {
    if (forecast.link_loads[link] == ByteSize{}) continue;
    const auto [from, to] = planned.model.ends_of(planning::Resource{link});
    loads.push_back({topology.name(from), topology.name(to), forecast.link_loads[link].bytes});
  }
  std::ranges::move(planned.warnings(),
                    std::back_inserter(report.warnings.emplace(planned.scenario.warnings)));
  return report;
}

void PlanReport::add_steps_from(const PlanFile& earlier, const ScenarioPlan& planned) {
  const Roles before = earlier.shared_roles_in(planned.scenario);
  const Roles after = planned.roles();
  std::set<JobId> unchanged;
  for (const auto& [id, own] : before) {
    if (own == after.at(id)) unchanged.insert(id);
  }
  std::ranges::copy_if(earlier.jobs(), std::back_inserter(removed.emplace()),
                       [&](JobId id) { return !before.contains(id); });
  steps = Reconfiguration::between(planned.scenario, before, after, unchanged);
}

}  // namespace triode
