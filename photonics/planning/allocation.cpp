#include "triode/photonics/planning/allocation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "triode/aggregation/planning/solver/linear_program.hpp"
#include "triode/emu_core/diagnostics.hpp"

namespace triode::photonics {
namespace {

using planning::LinearProgram;

constexpr std::size_t most_columns = 100'000;

class Allocation {
 public:
  explicit Allocation(const FibreProblem& problem)
      : problem_{problem}, loads_(problem.sites.size()) {
    for (const Stream& stream : problem.streams) all_requests_ += stream.requests_a_second();
  }

  void add_stream(const Stream& stream, const StageGraph& graph) {
    first_columns_.push_back(program_.columns.size());
    const double weight = stream.requests_a_second() / all_requests_;
    std::vector<LinearProgram::Terms> balances(graph.vertices());
    std::map<std::pair<std::size_t, std::size_t>, LinearProgram::Terms> by_site_and_stage;
    for (const StageGraph::Arc& arc : graph.arcs()) {
      const std::size_t column = program_.add(
          {.most = 1, .cost = weight * arc.time.count(), .branching_rank = arc.stop ? 2 : 0});
      balances[arc.from].push_back({column, 1});
      balances[arc.to].push_back({column, -1});
      if (!arc.stop) continue;
      const std::size_t site = arc.stop->site;
      const double bits_a_second = stream.wire_bits(arc.stage) * stream.requests_a_second();
      loads_[site].push_back({column, share_of_room(problem_.sites[site], bits_a_second)});
      if (problem_.sites[site].slots) by_site_and_stage[{site, arc.stage}].push_back({column, 1});
    }
    for (std::size_t vertex = 0; vertex < balances.size(); ++vertex) {
      program_.exactly(std::move(balances[vertex]),
                       (vertex == graph.start() ? 1 : 0) - (vertex == graph.finish() ? 1 : 0));
    }
    for (auto& [where, uses] : by_site_and_stage) {
      uses.push_back({slot_for(where.first, stream.chain[where.second]), -1});
      program_.at_most(std::move(uses), 0);
    }
    if (program_.columns.size() > most_columns) {
      throw InputError{fmt::format(
          "too large to plan: streams that compete may have {} choices of a link or a site in all; "
          "give fewer, or more `slots` and `rate`",
          most_columns)};
    }
  }

  planning::Solution solve(std::size_t solver_nodes) {
    for (std::size_t index = 0; index < problem_.sites.size(); ++index) {
      const Site& site = problem_.sites[index];
      if (site.rate) program_.at_most(std::move(loads_[index]), 1);
      if (!site.slots) continue;
      LinearProgram::Terms held;
      for (const auto& [operation, column] : slots_[index]) held.push_back({column, 1});
      program_.at_most(std::move(held), static_cast<double>(*site.slots));
    }
    return planning::solve(program_, {.nodes = solver_nodes});
  }

  [[nodiscard]] std::vector<std::size_t> sites_of(std::size_t stream, const StageGraph& graph,
                                                  const planning::Solution& solution) const {
    std::vector<std::size_t> sites(problem_.streams[stream].chain.size());
    for (std::size_t column = first_columns_[stream]; const StageGraph::Arc& arc : graph.arcs()) {
      if (solution.values[column++] > 0.5 && arc.stop) sites[arc.stage] = arc.stop->site;
    }
    return sites;
  }

 private:
  // The column that says whether the site holds the operation.
  std::size_t slot_for(std::size_t site, std::size_t operation) {
    const auto [slot, is_new] = slots_[site].try_emplace(operation);
    if (is_new) slot->second = program_.add({.most = 1, .branching_rank = 1});
    return slot->second;
  }

  const FibreProblem& problem_;
  double all_requests_ = 0;
  LinearProgram program_;
  std::vector<std::size_t> first_columns_;                           // of each stream's arcs
  std::vector<LinearProgram::Terms> loads_;                          // by site
  std::map<std::size_t, std::map<std::size_t, std::size_t>> slots_;  // by site and operation
};

}  // namespace

FibrePlan allocate(const FibreProblem& problem, std::span<const StageGraph> graphs,
                   std::size_t solver_nodes) {
  Allocation allocation{problem};
  for (std::size_t stream = 0; stream < graphs.size(); ++stream) {
    allocation.add_stream(problem.streams[stream], graphs[stream]);
  }
  const planning::Solution solution = allocation.solve(solver_nodes);
  if (solution.values.empty()) {
    throw InputError{solution.is_finished
                         ? "the transponders and servers lack room for all requests together; "
                           "raise their `slots` or `rate`, or add a [[server]]"
                         : "the solver found no plan within its limit; raise planner.nodes"};
  }
  FibrePlan plan{.is_optimal = solution.is_finished};
  for (std::size_t stream = 0; stream < graphs.size(); ++stream) {
    auto route =
        graphs[stream].shortest_route(allocation.sites_of(stream, graphs[stream], solution));
    if (!route) throw RunError{"the solver's plan has no route"};
    plan.routes.push_back(std::move(*route));
  }
  return plan;
}

}  // namespace triode::photonics
