#include "triode/aggregation/planning/roles/baselines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "triode/aggregation/planning/roles/search.hpp"
#include "triode/emu_core/diagnostics.hpp"

namespace triode::planning {
namespace {

template <class Size>
std::vector<std::size_t> descending(const Model& model, Size size_of) {
  std::vector<std::size_t> order(model.jobs().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t j) { return std::pair{~size_of(model.jobs()[j]), j}; });
  return order;
}

std::uint64_t root_needs(const Job& job) { return job.at_root.bytes * job.smallest_window(); }

std::string shortage(const Job& job, std::string_view role, std::uint64_t needed,
                     std::string_view fact) {
  return fmt::format(
      "job {} fits nowhere, for lack of memory: with a window of {}, {} needs {} "
      "bytes, and {}",
      job.id.value(), job.smallest_window(), role, needed, fact);
}

[[noreturn]] void refuse_rootless(const Model& model, const Job& job, const FreeMemory& free) {
  std::vector<NodeId> able = model.aggregators_for(job);
  if (job.server) able.push_back(*job.server);
  if (able.empty()) {
    throw InputError{
        fmt::format("job {} fits nowhere: no switch that its workers reach aggregates; "
                    "give the job a `server`",
                    job.id.value())};
  }
  const NodeId roomiest = std::ranges::max(able, {}, [&](NodeId node) { return free.at(node); });
  throw InputError{shortage(
      job, "its root", root_needs(job),
      fmt::format("the most that is free is {}, at '{}'; raise `switch_memory`, lower `window` or "
                  "`block`, or give the job a `server`",
                  free.at(roomiest).bytes, model.topology().name(roomiest)))};
}

FreeMemory memory_beside_settled_trees(Model& model) {
  FreeMemory free{model.topology()};
  for (const Job& job : model.jobs()) {
    if (job.root_memory && job.root_memory->bytes < root_needs(job)) {
      throw InputError{shortage(job, "its root", root_needs(job),
                                fmt::format("its `memory` is {}; raise that, or lower `window`",
                                            job.root_memory->bytes))};
    }
    if (!job.tree) continue;
    for (const auto& [node, bytes] : model.footprint(job, *job.tree, *job.tree).memory) {
      if (free.take(node, bytes, job.smallest_window())) continue;
      throw InputError{shortage(
          job, fmt::format("its role at '{}'", model.topology().name(node)),
          bytes.bytes * job.smallest_window(),
          fmt::format("{} are free there; raise that node's memory, or change the job's `root`, "
                      "`partials` or `window`",
                      free.at(node).bytes))};
    }
  }
  return free;
}

enum class Packing : std::uint8_t { central, tight };

Trees flat_trees(Model& model, Packing packing) {
  FreeMemory free = memory_beside_settled_trees(model);
  Trees trees(model.jobs().size());
  std::map<NodeId, std::size_t> roots_at;
  for (const std::size_t j : descending(model, root_needs)) {
    const Job& job = model.jobs()[j];
    if (job.tree) {
      trees[j] = *job.tree;
      continue;
    }
    std::vector<NodeId> roots = possible_roots(model, job);
    std::erase_if(roots, [&](NodeId node) { return free.at(node).bytes < root_needs(job); });
    if (roots.empty()) refuse_rootless(model, job, free);
    const NodeId root = std::ranges::min(roots, {}, [&](NodeId node) {
      return std::tuple{node != job.server, packing == Packing::tight ? free.at(node) : ByteSize{},
                        model.network().hops_to_all(node, job.workers), roots_at[node]};
    });
    free.take(root, job.at_root, job.smallest_window());
    ++roots_at[root];
    trees[j] = Tree::flat(root, job.workers.size());
  }
  return trees;
}

}  // namespace

Trees server_only(Model& model) {
  try {
    return flat_trees(model, Packing::central);
  } catch (const InputError&) {
    return flat_trees(model, Packing::tight);
  }
}

Trees atp_like(Model& model) {
  Trees trees = server_only(model);
  FreeMemory free = memory_beside(model, trees);
  for (std::size_t j = 0; j < trees.size(); ++j) {
    const Job& job = model.jobs()[j];
    if (job.tree) continue;
    Tree& tree = trees[j];
    // The switch if it is, or can become, an aggregator of the job; and otherwise `above`.
    const auto enlisted = [&](NodeId node, NodeId above) {
      if (node == tree.root || tree.relays.contains(node)) return node;
      if (!free.take(node, job.at_partial, job.smallest_window())) return above;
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

Trees switchml_like(Model& model, std::optional<NodeId> root) {
  memory_beside_settled_trees(model);  // which refuses what no choice of ours could mend
  std::uint64_t needed = 0;
  for (const Job& job : model.jobs()) needed += job.tree ? 0 : root_needs(job);
  std::optional<std::pair<Score, Trees>> best;
  for (const NodeId node : root ? std::vector{*root} : model.topology().switches()) {
    Trees trees;
    for (const Job& job : model.jobs()) {
      const bool can_serve =
          model.topology().node(node).aggregates && model.network().hops(job.workers.front(), node);
      if (job.tree || can_serve)
        trees.push_back(job.tree.value_or(Tree::flat(node, job.workers.size())));
    }
    if (trees.size() < model.jobs().size()) continue;
    const auto score = Search{model, trees}.score();
    if (score && (!best || score->beats(best->first))) best = {*score, std::move(trees)};
  }
  if (best) return best->second;
  throw InputError{fmt::format(
      "{} the root of every job: it must aggregate, be in reach of all workers, and have {} bytes "
      "of memory free; raise `switch_memory`, or use another algorithm",
      root ? fmt::format("'{}' cannot be", model.topology().name(*root)) : "no one switch can be",
      needed)};
}

Trees greedy(Model& model) {
  Search search{model, server_only(model)};
  for (const std::size_t j : largest_first(model)) {
    const Job& job = model.jobs()[j];
    if (job.tree) continue;
    for (const NodeId root : possible_roots(model, job)) {
      search.offer(j, Tree::flat(root, job.workers.size()), Score::Aim::load);
      search.offer(j, with_rack_partials(model, job, root), Score::Aim::load);
    }
  }
  return search.trees();
}

FreeMemory memory_beside(Model& model, const Trees& trees) {
  FreeMemory free{model.topology()};
  for (std::size_t j = 0; j < trees.size(); ++j) {
    const Job& job = model.jobs()[j];
    free.take(model.footprint(job, trees[j], trees[j]), job.smallest_window());
  }
  return free;
}

std::vector<std::size_t> largest_first(const Model& model) {
  return descending(model, [](const Job& job) { return job.stream.bytes; });
}

}  // namespace triode::planning
