#include "triode/planning/roles/packing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/planning/model/indices.hpp"
#include "triode/planning/roles/search.hpp"
#include "triode/planning/solver/linear_program.hpp"

namespace triode::planning {
namespace {

constexpr SolverLimits packing_limits{.pivots = 50'000, .nodes = 2000};

std::string shortage(const Job& job, std::string_view role, std::uint64_t needed,
                     std::string_view fact) {
  return fmt::format(
      "job {} fits nowhere, for lack of memory: with a window of {}, {} needs {} bytes, and {}",
      job.id.value(), job.min_window(), role, needed, fact);
}

[[noreturn]] void refuse_rootless(const CostModel& model, const Job& job, const FreeMemory& free) {
  const std::vector<NodeId> able = model.roots_for(job);
  if (able.empty()) {
    throw InputError{fmt::format(
        "job {} fits nowhere: no switch that its workers reach aggregates; give the job a `server`",
        job.id.value())};
  }
  const NodeId roomiest = std::ranges::max(able, {}, [&](NodeId node) { return free.at(node); });
  throw InputError{shortage(
      job, "its root", memory_of_root(job),
      fmt::format("the most that is free is {}, at '{}'; raise `switch_memory`, lower `window` or "
                  "`block`, or give the job {}",
                  free.at(roomiest).bytes, model.topology().name(roomiest),
                  job.root ? "another `root`" : "a `server`"))};
}

// The jobs that need a root: those with no choice first, and then the largest.
std::vector<std::size_t> packing_order(const CostModel& model) {
  std::vector<std::size_t> order = indices(model.jobs().size());
  std::erase_if(order, [&](std::size_t j) { return model.jobs()[j].tree.has_value(); });
  std::ranges::sort(order, {}, [&](std::size_t j) {
    return std::tuple{!model.jobs()[j].root, ~memory_of_root(model.jobs()[j]), j};
  });
  return order;
}

// Each job takes the root with the lowest `penalty`, among those that have room.
template <class Penalty>
Trees pack(const CostModel& model, FreeMemory free, const Penalty& penalty) {
  Trees trees(model.jobs().size());
  for (std::size_t j = 0; j < trees.size(); ++j) trees[j] = model.jobs()[j].tree.value_or(Tree{});
  std::map<NodeId, std::size_t> roots_at;
  for (const std::size_t j : packing_order(model)) {
    const Job& job = model.jobs()[j];
    std::vector<NodeId> roots = possible_roots(model, job);
    std::erase_if(roots, [&](NodeId node) { return free.at(node).bytes < memory_of_root(job); });
    if (roots.empty()) refuse_rootless(model, job, free);
    const NodeId root = std::ranges::min(roots, {}, [&](NodeId node) {
      return std::tuple{penalty(j, node, free.at(node)),
                        model.network().hops_to_all(node, job.workers), roots_at[node]};
    });
    free.take(root, job.at_root, job.min_window());
    ++roots_at[root];
    trees[j] = Tree::flat(root, job.workers.size());
  }
  return trees;
}

using Places = std::set<std::pair<std::size_t, NodeId>>;

// Places the roots with the solver, because this is bin packing and a greedy order can miss a
// solution. Empty if it finds none.
Places solved_places(const CostModel& model, const FreeMemory& free) {
  LinearProgram program;
  std::vector<Places::value_type> of_columns;
  std::map<NodeId, LinearProgram::RunSettings> shares;
  for (const std::size_t j : packing_order(model)) {
    const std::uint64_t needed = memory_of_root(model.jobs()[j]);
    LinearProgram::RunSettings choices;
    for (const NodeId node : possible_roots(model, model.jobs()[j])) {
      if (free.at(node).bytes < needed) continue;
      const std::size_t column = program.add({.max = 1, .branching_rank = 1});
      of_columns.emplace_back(j, node);
      choices.push_back({column, 1});
      shares[node].push_back(
          {column, static_cast<double>(needed) / static_cast<double>(free.at(node).bytes)});
    }
    if (choices.empty()) return {};
    program.exactly(std::move(choices), 1);
  }
  for (auto& [node, terms] : shares) program.at_most(std::move(terms), 1);
  const std::vector<double> values = solve(program, packing_limits).values;
  Places places;
  for (std::size_t column = 0; column < values.size(); ++column) {
    if (values[column] > 0.5) places.insert(of_columns[column]);
  }
  return places;
}

}  // namespace

std::uint64_t memory_of_root(const Job& job) { return job.at_root.bytes * job.min_window(); }

FreeMemory memory_left_by_fixed_trees(CostModel& model) {
  FreeMemory free{model.topology()};
  for (const Job& job : model.jobs()) {
    if (job.root_memory && job.root_memory->bytes < memory_of_root(job)) {
      throw InputError{shortage(job, "its root", memory_of_root(job),
                                fmt::format("its `memory` is {}; raise that, or lower `window`",
                                            job.root_memory->bytes))};
    }
    if (!job.tree) continue;
    for (const auto& [node, bytes] : model.footprint(job, *job.tree, *job.tree).memory) {
      if (free.take(node, bytes, job.min_window())) continue;
      throw InputError{shortage(
          job, fmt::format("its role at '{}'", model.topology().name(node)),
          bytes.bytes * job.min_window(),
          fmt::format("{} are free there; raise that node's memory, or change the job's `root`, "
                      "`partials` or `window`",
                      free.at(node).bytes))};
    }
  }
  return free;
}

Trees server_only(CostModel& model) {
  const FreeMemory free = memory_left_by_fixed_trees(model);
  const auto is_switch = [&](std::size_t j, NodeId node) { return node != model.jobs()[j].server; };
  try {
    return pack(model, free,
                [&](std::size_t j, NodeId node, ByteSize) { return is_switch(j, node); });
  } catch (const InputError&) {
    const Places places = solved_places(model, free);
    return pack(model, free, [&](std::size_t j, NodeId node, ByteSize room) {
      return std::tuple{!places.contains({j, node}), is_switch(j, node), room};
    });
  }
}

}  // namespace triode::planning
