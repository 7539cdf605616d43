#include "triode/planning/roles/baselines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "triode/emu_core/diagnostics.hpp"
#include "triode/planning/model/indices.hpp"
#include "triode/planning/roles/search.hpp"

namespace triode::planning {

Trees atp_like(CostModel& model) {
  Trees trees = server_only(model);
  FreeMemory free = memory_left_by(model, trees);
  for (std::size_t j = 0; j < trees.size(); ++j) {
    const Job& job = model.jobs()[j];
    if (job.tree) continue;
    Tree& tree = trees[j];
    // Returns `node` if it is, or can become, an aggregator of the job; otherwise `above`.
    const auto enlisted = [&](NodeId node, NodeId above) {
      if (node == tree.root || tree.relays.contains(node)) return node;
      if (!free.take(node, job.at_partial, job.min_window())) return above;
      tree.relays[node] = above;
      return node;
    };
    const NodeId top =
        tree.root == job.server ? enlisted(model.rack_of(tree.root), tree.root) : tree.root;
    for (std::size_t rank = 0; rank < job.workers.size(); ++rank) {
      tree.parents[rank] = enlisted(model.rack_of(job.workers[rank]), top);
    }
  }
  return trees;
}

Trees switchml_like(CostModel& model, std::optional<NodeId> root) {
  memory_left_by_fixed_trees(model);  // throws if the user's fixed choices do not fit
  std::uint64_t needed = 0;
  for (const Job& job : model.jobs()) needed += job.tree || job.root ? 0 : memory_of_root(job);
  std::optional<std::pair<PlanScore, Trees>> best;
  for (const NodeId node : root ? std::vector{*root} : model.topology().switches()) {
    Trees trees;
    for (const Job& job : model.jobs()) {
      const bool can_serve =
          model.topology().node(node).aggregates && model.network().hops(job.workers.front(), node);
      if (job.tree || job.root || can_serve)
        trees.push_back(job.tree.value_or(Tree::flat(job.root.value_or(node), job.workers.size())));
    }
    if (trees.size() < model.jobs().size()) continue;
    const auto score = LocalSearch{model, trees}.score();
    if (score && (!best || score->beats(best->first))) best = {*score, std::move(trees)};
  }
  if (best) return best->second;
  throw InputError{fmt::format(
      "{} the root of every job: it must aggregate, be in reach of all workers, and have {} bytes "
      "of memory free; raise `switch_memory`, or use another algorithm",
      root ? fmt::format("'{}' cannot be", model.topology().name(*root)) : "no one switch can be",
      needed)};
}

Trees greedy(CostModel& model) {
  LocalSearch search{model, server_only(model)};
  for (const std::size_t j : largest_first(model)) {
    const Job& job = model.jobs()[j];
    if (job.tree) continue;
    for (const NodeId root : possible_roots(model, job)) {
      search.offer(j, Tree::flat(root, job.workers.size()), PlanScore::Objective::load);
      search.offer(j, with_rack_partials(model, job, root), PlanScore::Objective::load);
    }
  }
  return search.trees();
}

FreeMemory memory_left_by(CostModel& model, const Trees& trees) {
  FreeMemory free{model.topology()};
  for (std::size_t j = 0; j < trees.size(); ++j) {
    const Job& job = model.jobs()[j];
    free.take(model.footprint(job, trees[j], trees[j]), job.min_window());
  }
  return free;
}

std::vector<std::size_t> largest_first(const CostModel& model) {
  std::vector<std::size_t> order = indices(model.jobs().size());
  std::ranges::sort(order, {},
                    [&](std::size_t j) { return std::pair{~model.jobs()[j].stream.bytes, j}; });
  return order;
}

}  // namespace triode::planning
