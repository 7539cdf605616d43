#include "triode/photonics/planning/allocation.hpp"

#include <map>
#include <utility>

#include "triode/planning/solver/linear_program.hpp"

namespace triode::photonics {
namespace {

using planning::LinearProgram;

constexpr std::size_t max_columns = 50'000;
constexpr std::size_t pivots_for_each_node = 50;
constexpr Microseconds min_gain{1e-4};

class Allocation {
 public:
  explicit Allocation(const FibreProblem& problem)
      : problem_{problem}, loads_(problem.sites.size()) {}

  void add_stream(const RequestStream& stream, const StageGraph& graph) {
    first_columns_.push_back(program_.columns.size());
    const double weight = problem_.share_of(stream);
    first_links_ += weight * graph.first_link();
    std::vector<LinearProgram::RunSettings> balances(graph.vertices());
    std::map<std::pair<std::size_t, std::size_t>, LinearProgram::RunSettings> by_site_and_stage;
    for (const StageGraph::Arc& arc : graph.arcs()) {
      const std::size_t column = program_.add(
          {.max = 1, .cost = weight * arc.time.count(), .branching_rank = arc.stop ? 2 : 0});
      balances[arc.from].push_back({column, 1});
      balances[arc.to].push_back({column, -1});
      if (!arc.stop) continue;
      const std::size_t site = arc.stop->site;
      loads_[site].push_back(
          {column, share_of_usable_rate(problem_.sites[site], stream.bits_a_second(arc.stage))});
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
  }

  // The part of the mean latency that is spent on first links, which the objective leaves out.
  [[nodiscard]] Microseconds first_links() const { return first_links_; }

  planning::Solution solve(std::optional<Microseconds> to_beat, std::size_t solver_nodes) {
    for (std::size_t index = 0; index < problem_.sites.size(); ++index) {
      const ComputeSite& site = problem_.sites[index];
      if (site.rate) program_.at_most(std::move(loads_[index]), 1);
      if (!site.slots) continue;
      LinearProgram::RunSettings held;
      for (const auto& [operation, column] : slots_[index]) held.push_back({column, 1});
      program_.at_most(std::move(held), static_cast<double>(*site.slots));
    }
    return planning::solve(
        program_,
        {.pivots = pivots_for_each_node * solver_nodes,
         .nodes = solver_nodes,
         .cutoff = to_beat ? (*to_beat - first_links_ - min_gain).count() : planning::unbounded});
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
    if (is_new) slot->second = program_.add({.max = 1, .branching_rank = 1});
    return slot->second;
  }

  const FibreProblem& problem_;
  Microseconds first_links_{};
  LinearProgram program_;
  std::vector<std::size_t> first_columns_;                           // of each stream's arcs
  std::vector<LinearProgram::RunSettings> loads_;                    // by site
  std::map<std::size_t, std::map<std::size_t, std::size_t>> slots_;  // by site and operation
};

}  // namespace

AllocationResult allocate(const FibreProblem& problem, std::span<const StageGraph> graphs,
                          std::optional<Microseconds> to_beat, std::size_t solver_nodes) {
  std::size_t columns = 0;
  for (const StageGraph& graph : graphs) columns += graph.arcs().size();
  if (columns > max_columns) return {};

  Allocation allocation{problem};
  for (std::size_t stream = 0; stream < graphs.size(); ++stream) {
    allocation.add_stream(problem.streams[stream], graphs[stream]);
  }
  const planning::Solution solution = allocation.solve(to_beat, solver_nodes);
  AllocationResult allocated{.is_finished = solution.is_finished,
                             .bound = Microseconds{solution.bound} + allocation.first_links()};
  if (solution.values.empty()) return allocated;

  std::vector<StreamRoute>& routes = allocated.routes.emplace();
  for (const StageGraph& graph : graphs) {
    const auto sites = allocation.sites_of(routes.size(), graph, solution);
    auto route = graph.shortest_route(
        [&](std::size_t stage, std::size_t site) { return sites[stage] == site; });
    if (!route) throw RunError{"the solver's plan has no route"};
    routes.push_back(std::move(*route));
  }
  return allocated;
}

}  // namespace triode::photonics
