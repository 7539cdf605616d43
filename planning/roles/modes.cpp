#include "triode/planning/roles/modes.hpp"

#include <algorithm>
#include <tuple>

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/planning/roles/baselines.hpp"
#include "triode/planning/roles/search.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t likely_windows = 3;
constexpr std::size_t max_likely_roots = 8;

bool has_limited_memory(const Topology& topology) {
  return std::ranges::any_of(topology.nodes(),
                             [&](NodeId id) { return topology.node(id).memory.has_value(); });
}

// The windows that fit at the root, largest first. With unlimited memory, only the largest can be
// the best.
Windows windows_at(const CostModel& model, std::size_t job, NodeId root, bool is_memory_limited) {
  Windows windows{model.candidate_windows(job).rbegin(), model.candidate_windows(job).rend()};
  if (!is_memory_limited) windows.resize(1);
  std::erase_if(windows, [&](std::size_t window) {
    return !model.could_hold(root, model.jobs()[job].at_root, window);
  });
  return windows;
}

template <class PartialsFor>
JobPlacement mode_of(const CostModel& model, std::size_t j, NodeId root, std::size_t window,
                     const PartialsFor& partials_for) {
  const Job& job = model.jobs()[j];
  JobPlacement mode{.job = j, .root = root, .window = window};
  if (job.tree) return mode;
  for (const NodeId worker : job.workers) {
    std::vector<NodeId>& parents = mode.parents.emplace_back(partials_for(worker));
    std::erase_if(parents, [&](NodeId node) {
      return node == root || !model.could_hold(node, job.at_partial, window);
    });
    parents.push_back(root);
  }
  return mode;
}

struct TimeRange {
  Seconds min{};
  Seconds max{};
};

// The range of N RTT / W, over all the trees that the mode allows.
TimeRange window_times(CostModel& model, const JobPlacement& mode) {
  const Job& job = model.jobs()[mode.job];
  TimeRange latency;
  Seconds slowest{};
  const auto leg = [&](NodeId child, NodeId parent) {
    if (child == parent) return Seconds{};
    slowest = std::max(slowest, model.time_at(model.adder_of(parent), job));
    for (const auto& [from, to] : {std::pair{child, parent}, {parent, child}}) {
      for (const Resource link : model.route(from, to).links) {
        slowest = std::max(slowest, model.time_at(link, job));
      }
    }
    return model.way_up(job, child, parent) + model.way_down(job, child, parent);
  };
  for (std::size_t rank = 0; rank < job.workers.size(); ++rank) {
    Seconds shortest = Seconds::max();
    for (const NodeId parent : mode.parents[rank]) {
      const Seconds way = leg(job.workers[rank], parent) + leg(parent, mode.root);
      shortest = std::min(shortest, way);
      latency.max = std::max(latency.max, way);
    }
    latency.min = std::max(latency.min, shortest);
  }
  // Up and down, a tree has at most two edges for each worker.
  const Seconds max_queueing = 4.0 * static_cast<double>(job.workers.size()) * slowest;
  const auto window = static_cast<double>(mode.window);
  return {job.for_all_blocks(latency.min) / window,
          job.for_all_blocks(latency.max + max_queueing) / window};
}

// Leaves out windows that are too small to match `known`, or larger than is needed to reach `min`.
void add_modes_at(CostModel& model, std::size_t j, NodeId root, const std::vector<NodeId>& partials,
                  Seconds min, std::optional<Seconds> known, CandidatePlacements& modes) {
  Windows windows = windows_at(model, j, root, has_limited_memory(model.topology()));
  std::ranges::reverse(windows);
  for (const std::size_t window : windows) {
    JobPlacement mode =
        mode_of(model, j, root, window, [&](NodeId) -> const auto& { return partials; });
    if (!known || model.jobs()[j].tree) {
      modes.all.push_back(std::move(mode));
      continue;
    }
    const TimeRange times = window_times(model, mode);
    if (times.min * (1 - rounding) > *known) continue;
    modes.all.push_back(std::move(mode));
    if (times.max <= min) break;
  }
}

// Prefers the roots with room for the largest windows, and among them the most central. Ties are
// broken at random, so that jobs are offered different roots.
std::vector<NodeId> likely_roots(const CostModel& model, std::size_t j, NodeId known) {
  const Job& job = model.jobs()[j];
  if (job.tree) return {known};
  std::vector<std::tuple<int, std::size_t, std::size_t, std::uint64_t, NodeId>> ranked;
  for (const NodeId node : possible_roots(model, job)) {
    const int favour = (node == known ? 2 : 0) + (node == job.server ? 1 : 0);
    ranked.emplace_back(-favour, ~windows_at(model, j, node, true).size(),
                        model.network().hops_to_all(node, job.workers).second,
                        KeyedRng{model.problem().seed, j, node.value()}.next(), node);
  }
  std::ranges::sort(ranked);
  std::vector<NodeId> roots(std::min(ranked.size(), max_likely_roots));
  for (std::size_t i = 0; i < roots.size(); ++i) roots[i] = std::get<NodeId>(ranked[i]);
  return roots;
}

void add_likely_modes(CostModel& model, std::size_t j, NodeId root, Seconds min,
                      CandidatePlacements& modes) {
  const Job& job = model.jobs()[j];
  const auto on_the_route = [&](NodeId worker) { return model.route(worker, root).nodes; };
  const Tree tree = job.tree.value_or(with_rack_partials(model, job, root));
  const Seconds one_at_a_time = job.for_all_blocks(model.footprint(job, tree, tree).round_trip());
  Windows windows = windows_at(model, j, root, has_limited_memory(model.topology()));
  while (windows.size() > 1 && one_at_a_time / static_cast<double>(windows[1]) <= min) {
    windows.erase(windows.begin());
  }
  for (std::size_t i = 0; i < windows.size(); ++i) {
    // The smallest keeps the program feasible, however many jobs share a switch.
    if (i >= likely_windows && i + 1 < windows.size()) continue;
    modes.all.push_back(mode_of(model, j, root, windows[i], on_the_route));
  }
}

}  // namespace

std::size_t CandidatePlacements::choices() const {
  std::size_t count = 0;
  for (const JobPlacement& mode : all) {
    for (const std::vector<NodeId>& parents : mode.parents) count += parents.size();
  }
  return count;
}

Seconds min_streaming(CostModel& model) {
  std::map<NodeId, Seconds> busy;
  Seconds min{};
  for (const Job& job : model.jobs()) {
    min = std::max(min, job.for_all_blocks(job.min_gap));
    for (const NodeId worker : job.workers) {
      const Resource link = model.route(worker, model.rack_of(worker)).links.front();
      min = std::max(min, busy[worker] += job.for_all_blocks(model.time_at(link, job)));
    }
  }
  return min;
}

std::optional<CandidatePlacements> every_mode(CostModel& model, std::size_t max,
                                              std::optional<Seconds> known) {
  const Seconds min = min_streaming(model);
  CandidatePlacements modes;
  for (std::size_t j = 0; j < model.jobs().size(); ++j) {
    const Job& job = model.jobs()[j];
    const std::vector<NodeId> partials = model.aggregators_for(job);
    for (const NodeId root : job.tree ? std::vector{job.tree->root} : possible_roots(model, job)) {
      add_modes_at(model, j, root, partials, min, known, modes);
      if (modes.choices() > max) return std::nullopt;
    }
  }
  return modes;
}

CandidatePlacements likely_modes(CostModel& model, std::size_t max, const Trees& known) {
  const Seconds min = min_streaming(model);
  std::vector<std::vector<NodeId>> roots(known.size());
  for (std::size_t j = 0; j < known.size(); ++j) roots[j] = likely_roots(model, j, known[j].root);
  CandidatePlacements modes{.is_restricted = true};
  for (std::size_t turn = 0; turn < max_likely_roots; ++turn) {
    CandidatePlacements more = modes;
    for (std::size_t j = 0; j < known.size(); ++j) {
      if (turn < roots[j].size()) add_likely_modes(model, j, roots[j][turn], min, more);
    }
    if (turn > 0 && more.choices() > max) break;
    modes = std::move(more);
  }
  return modes;
}

}  // namespace triode::planning
