#include "triode/planning/multicast/cheapest_tree.hpp"

#include <algorithm>
#include <map>

#include "triode/planning/multicast/tree_builder.hpp"
#include "triode/planning/solver/linear_program.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t walks = 32;
// One long search would stay near the local optimum in which it began.
constexpr std::size_t restarts = 8;
constexpr std::size_t max_pivots = 20'000;

struct Relaxation {
  double bound;
  std::vector<std::vector<double>> flows;
};

// Starts the LP: one column for each arc, which says whether it is in the tree, and the rows for
// the copy budgets.
LinearProgram arcs_within_budgets(const CopyGraph& graph) {
  LinearProgram program;
  std::vector<LinearProgram::RunSettings> entering(graph.budgets.size());
  std::vector<LinearProgram::RunSettings> leaving(graph.budgets.size());
  for (const auto& [from, to, cost] : graph.arcs) {
    const std::size_t column = program.add({.max = 1, .cost = cost});
    leaving[from].push_back({column, 1});
    entering[to].push_back({column, 1});
  }
  for (std::size_t vertex = 0; vertex < graph.budgets.size(); ++vertex) {
    const std::size_t budget = graph.budgets[vertex];
    if (vertex == graph.source || budget >= graph.receivers.size() || leaving[vertex].empty())
      continue;
    for (const LinearProgram::Term& arc : entering[vertex]) {
      leaving[vertex].push_back({arc.column, -static_cast<double>(budget)});
    }
    program.at_most(std::move(leaving[vertex]), 0);
    program.at_most(std::move(entering[vertex]), 1);
  }
  return program;
}

// The multi-commodity flow relaxation: each receiver gets its own unit of flow, and an arc's column
// caps each flow on it. Empty if it is too large, or unsolved.
std::optional<Relaxation> relax(const CopyGraph& graph, std::size_t max_columns) {
  const auto may_carry = [&](const CopyGraph::Arc& arc, std::size_t receiver) {
    return arc.from != receiver && arc.to != graph.source &&
           (arc.to == receiver || graph.budgets[arc.to] > 0);
  };
  const auto for_one = static_cast<std::size_t>(std::ranges::count_if(
      graph.arcs, [&](const auto& arc) { return may_carry(arc, graph.receivers.front()); }));
  if (for_one * graph.receivers.size() > max_columns) return std::nullopt;

  LinearProgram program = arcs_within_budgets(graph);
  std::vector<std::map<std::size_t, std::size_t>> columns_by_arc;
  for (const std::size_t receiver : graph.receivers) {
    auto& columns = columns_by_arc.emplace_back();
    std::map<std::size_t, LinearProgram::RunSettings> balances;
    for (std::size_t arc = 0; arc < graph.arcs.size(); ++arc) {
      if (!may_carry(graph.arcs[arc], receiver)) continue;
      const std::size_t flow = columns[arc] = program.add({.max = 1});
      program.at_most({{flow, 1}, {arc, -1}}, 0);
      balances[graph.arcs[arc].from].push_back({flow, -1});
      balances[graph.arcs[arc].to].push_back({flow, 1});
    }
    for (auto& [vertex, inflow] : balances) {
      if (vertex != graph.source) program.exactly(std::move(inflow), vertex == receiver ? 1 : 0);
    }
  }

  const Solution solution = solve(program, {.pivots = max_pivots});
  if (solution.values.empty()) return std::nullopt;
  Relaxation relaxed{.bound = solution.bound};
  for (const auto& columns : columns_by_arc) {
    std::vector<double>& flows = relaxed.flows.emplace_back(graph.arcs.size());
    for (const auto& [arc, column] : columns) flows[arc] = std::max(solution.values[column], 0.0);
  }
  return relaxed;
}

// A tree that costs the same is taken too, so that the search crosses plateaus.
void keep_cheaper(CopyTree& kept, std::optional<CopyTree> other) {
  if (other && other->cost <= kept.cost) kept = std::move(*other);
}

}  // namespace

std::optional<CheapestTree> cheapest_tree(const CopyGraph& graph, TreeEffort effort, KeyedRng rng) {
  TreeBuilder builder{graph, rng};
  const auto first = builder.grow();
  if (!first) return std::nullopt;
  if (first->arcs.empty()) return CheapestTree{.tree = *first, .bound = 0};

  CheapestTree best{.tree = *first};
  if (const auto relaxed = relax(graph, effort.flow_columns)) {
    best.bound = relaxed->bound;
    for (std::size_t draw = 0; draw < walks; ++draw)
      keep_cheaper(best.tree, builder.walk(relaxed->flows));
  }
  for (std::size_t start = 0; start < restarts; ++start) {
    if (best.tree.cost <= best.bound.value_or(0) * (1 + 1e-9)) break;
    const std::size_t until = builder.work() + (effort.search_work / restarts);
    CopyTree tree = start % 2 == 0 ? builder.grow().value_or(best.tree) : best.tree;
    while (builder.work() < until) keep_cheaper(tree, builder.rebuild_part_of(tree));
    keep_cheaper(best.tree, std::move(tree));
  }
  return best;
}

}  // namespace triode::planning
