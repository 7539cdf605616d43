#include "triode/tools/plan/plan_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/aggregation/planning/multicast/cheapest_tree.hpp"
#include "triode/aggregation/planning/roles/nearest.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/scenario/topology_reader.hpp"
#include "triode/tools/sim/simulation.hpp"
#include "triode/tools/topology/graph_file.hpp"
#include "triode/tools/topology/steiner_file.hpp"

namespace triode {
namespace {

using planning::Algorithm;
using planning::Seconds;

// A few seconds in all.
constexpr planning::TreeEffort steiner_effort{.flow_columns = 6000, .search_work = 200'000'000};

// To a nanosecond.
double milliseconds(Seconds time) { return std::round(time.count() * 1e9) / 1e6; }

std::string limit_of(const Planned& planned, const planning::JobForecast& job) {
  using enum planning::JobForecast::Limit;
  if (job.limit != resources) return job.limit == window ? "window" : "its own gap";
  const std::string first = planned.model.name_of(job.bottlenecks.front());
  return job.bottlenecks.size() == 1
             ? first
             : fmt::format("{}, and {} more", first, job.bottlenecks.size() - 1);
}

// `nearest` chooses by this model, which is not that of the switches.
Report store_and_forward_report(const Planned& planned, std::size_t j) {
  planning::Model model{planned.model.problem()};
  const planning::Job& job = model.jobs()[j];
  const planning::Tree& tree = planned.plan.jobs[j].up;
  const auto flat = planning::Tree::flat(tree.root, job.workers.size());
  return {{"ms", milliseconds(store_and_forward_time(model, job, tree))},
          {"hops", upward_hops(model, job, tree)},
          {"baseline_ms", milliseconds(store_and_forward_time(model, job, flat))},
          {"baseline_hops", upward_hops(model, job, flat)}};
}

Report job_report(const Planned& planned, std::size_t j) {
  const Topology& topology = planned.scenario.topology();
  const ScenarioJob& job = planned.scenario.jobs[j];
  const JobRoles& roles = planned.plan.jobs[j];
  const planning::JobForecast& forecast = planned.plan.forecast.jobs[j];
  Report report{{"id", job.id().value()},
                {"workers", job.workers()},
                {"root", topology.name(roles.root())},
                {"root_address", to_string(topology.address(roles.root()).ip)},
                {"window", roles.window},
                {"gap_ns", roles.gap.count()},
                {"round_trip_ms", milliseconds(forecast.round_trip)},
                {"predicted_ms", milliseconds(forecast.time)},
                {"network_bytes", forecast.load.bytes},
                {"limit", limit_of(planned, forecast)}};
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    report["ranks"].push_back({{"host", topology.name(job.hosts[rank])},
                               {"parent", topology.name(roles.up.parents[rank])},
                               {"feeder", topology.name(roles.down.parents[rank])}});
  }
  if (planned.algorithm == Algorithm::nearest)
    report["store_and_forward"] = store_and_forward_report(planned, j);
  return report;
}

Report role_report(const Topology& topology, NodeId node, JobId id, const JobRoles& roles) {
  const auto above = [&](const planning::Tree& tree) {
    return tree.relays.contains(node) ? Report(topology.name(tree.relays.at(node))) : Report();
  };
  std::pair<const char*, std::size_t> role{"copier", 0};
  if (roles.up.relays.contains(node)) role = {"partial", roles.window};
  if (node == roles.root())
    role = {topology.node(node).is_switch ? "root" : "server", 2 * roles.window};
  return {{"node", topology.name(node)},
          {"job", id.value()},
          {"role", role.first},
          {"slots", role.second},
          {"window", roles.window},
          {"memory", roles.memory.contains(node) ? Report(roles.memory.at(node).bytes) : Report()},
          {"inputs", roles.up.children_of(node)},
          {"parent", above(roles.up)},
          {"copies", roles.down.children_of(node)},
          {"feeder", above(roles.down)}};
}

void add_proof(const Planned& planned, Report& report) {
  const auto& proof = planned.plan.proof;
  if (!proof) return;
  report.update({{"lower_bound_ms", milliseconds(planned.lower_bound().value_or(Seconds{}))},
                 {"gap", planned.gap()},
                 {"restricted", proof->is_restricted},
                 {"stopped", proof->has_stopped}});
  if (planned.algorithm != Algorithm::exact) return;
  report.update(
      {{"optimal", planned.plan.is_as_solved && !proof->is_restricted && !proof->has_stopped},
       {"load_gap", proof->load_gap}});
}

Scenario as_in_the_model(Scenario scenario) {
  Topology topology = scenario.topology();
  for (std::size_t cable = 0; cable < topology.cables().size(); ++cable) {
    topology.cable(cable).loss = 0;
    topology.cable(cable).jitter = {};
  }
  scenario.network = Network{std::move(topology)};
  scenario.traffic.clear();
  scenario.warnings.clear();
  for (ScenarioJob& job : scenario.jobs) {
    job.workload.steps = 1;
    job.workload.schedule = {.job = job.id(), .workers = job.workers()};
    job.start = {};
    job.config.source = job.config.source.with(std::array<std::string, 1>{"policy=wait"});
    job.config.mitigation.policy = PolicyKind::wait;
  }
  return scenario;
}

}  // namespace

Report plan_report(const Planned& planned) {
  const Topology& topology = planned.scenario.topology();
  const planning::Forecast& forecast = planned.plan.forecast;
  Report report = new_report();
  report.update({{"algorithm", word_for(planned.algorithm, algorithm_words)},
                 {"trees", word_for(planned.plan.multicast, multicast_words)},
                 {"seed", planned.scenario.seed},
                 {"predicted_ms", milliseconds(forecast.longest)},
                 {"streaming_ms", milliseconds(forecast.streaming)},
                 {"network_bytes", forecast.load.bytes},
                 {"server_bytes", forecast.server_load.bytes}});
  add_proof(planned, report);
  for (std::size_t j = 0; j < forecast.jobs.size(); ++j)
    report["jobs"].push_back(job_report(planned, j));
  const Roles all = planned.roles();
  std::size_t forwarders = 0;
  for (std::size_t index = 0; index < topology.size(); ++index) {
    const NodeId node{index};
    const std::size_t earlier = report["roles"].size();
    for (const auto& [id, roles] : all) {
      if (roles.has_role(node)) report["roles"].push_back(role_report(topology, node, id, roles));
    }
    if (topology.node(node).is_switch && report["roles"].size() == earlier) ++forwarders;
  }
  report["forwarders"] = forwarders;
  for (std::size_t link = 0; link < forecast.link_loads.size(); ++link) {
    if (forecast.link_loads[link] == ByteSize{}) continue;
    const auto [from, to] = planned.model.ends_of(planning::Resource{link});
    report["links"].push_back({{"from", topology.name(from)},
                               {"to", topology.name(to)},
                               {"bytes", forecast.link_loads[link].bytes}});
  }
  std::vector<std::string> warnings = planned.scenario.warnings;
  std::ranges::move(planned.warnings(), std::back_inserter(warnings));
  report["warnings"] = warnings;
  return report;
}

void add_simulation(const Planned& planned, Report& report) {
  const Report run = simulate(as_in_the_model(planned.scenario), planned.roles());
  if (run.contains("error")) throw RunError{"in simulation, " + run.at("error").get<std::string>()};
  double longest = 0;
  for (std::size_t j = 0; j < run.at("jobs").size(); ++j) {
    const double time = run.at("jobs").at(j).at("iteration_ms").at("mean");
    report["jobs"][j]["simulated_ms"] = time;
    longest = std::max(longest, time);
  }
  report.update({{"simulated_ms", longest}, {"simulated_bytes", run.at("network_bytes")}});
  for (const Report& warning : run.at("warnings")) report["warnings"].push_back(warning);
}

Report comparison_report(const Scenario& scenario, std::span<const Algorithm> algorithms,
                         bool simulates) {
  Report report = new_report();
  report.update(
      {{"seed", scenario.seed}, {"plans", Report::array()}, {"warnings", scenario.warnings}});
  for (const Algorithm algorithm : algorithms) {
    const std::string_view name = word_for(algorithm, algorithm_words);
    try {
      const auto start = std::chrono::steady_clock::now();
      const Planned planned{scenario, algorithm};
      const Seconds taken = std::chrono::steady_clock::now() - start;
      Report row = plan_report(planned);
      row["planning_ms"] = reported_milliseconds(std::chrono::round<Duration>(taken));
      if (simulates) add_simulation(planned, row);
      for (std::size_t i = scenario.warnings.size(); i < row.at("warnings").size(); ++i) {
        report["warnings"].push_back(
            fmt::format("{}: {}", name, row.at("warnings").at(i).get<std::string>()));
      }
      for (const char* key : {"version", "seed", "links", "warnings"}) row.erase(key);
      report["plans"].push_back(std::move(row));
    } catch (const InputError& error) {
      report["plans"].push_back({{"algorithm", name}, {"refusal", error.what()}});
    }
  }
  if (std::ranges::all_of(report.at("plans"),
                          [](const Report& row) { return row.contains("refusal"); })) {
    throw InputError{report.at("plans").at(0).at("refusal").get<std::string>()};
  }
  return report;
}

Report steps_report(std::span<const Reconfiguration::Step> steps) {
  const auto numbers = [](const std::vector<JobId>& jobs) {
    Report list = Report::array();
    for (const JobId job : jobs) list.push_back(job.value());
    return list;
  };
  Report report = Report::array();
  for (const auto& [paused, moved] : steps)
    report.push_back({{"paused", numbers(paused)}, {"moved", numbers(moved)}});
  return report;
}

Report steiner_report(const std::filesystem::path& file, std::uint64_t seed) {
  const planning::CopyGraph graph = read_steiner_file(file);
  const auto found = planning::cheapest_tree(graph, steiner_effort, Dice{seed});
  if (!found)
    throw InputError{file.string() + ": the terminals are not connected, so no tree joins them"};
  Report edges = Report::array();
  for (const std::size_t arc : found->tree.arcs)
    edges.push_back({graph.arcs[arc].from + 1, graph.arcs[arc].to + 1});
  const double cost = found->tree.cost;
  Report report = new_report();
  report.update(
      {{"nodes", graph.budgets.size()},
       {"terminals", graph.receivers.size() + 1},
       {"source", graph.source + 1},
       {"cost", cost == std::floor(cost) ? Report(static_cast<std::uint64_t>(cost)) : Report(cost)},
       {"lower_bound",
        found->bound ? Report(std::min(std::round(*found->bound * 1e6) / 1e6, cost)) : Report()},
       {"edges", std::move(edges)}});
  return report;
}

Report topology_report(const std::filesystem::path& file) {
  const GraphFile graph = GraphFile::read(file, usual_rate);
  Report report = new_report();
  report.update({{"format", graph.format},
                 {"nodes", graph.nodes.size()},
                 {"links", graph.links.size()},
                 {"components", graph.components},
                 {"parallel_links", graph.parallel_links},
                 {"self_loops", graph.self_loops},
                 {"links_with_no_speed", graph.links_with_no_speed},
                 {"warnings", graph.warnings}});
  for (const GraphFile::Vertex& node : graph.nodes) {
    report["names"].push_back({{"id", node.id},
                               {"name", node.name},
                               {"kind", node.is_host ? "host" : "switch"},
                               {"component", node.component + 1}});
  }
  return report;
}

}  // namespace triode
