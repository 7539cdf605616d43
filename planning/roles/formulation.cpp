#include "triode/planning/roles/formulation.hpp"

#include <algorithm>

namespace triode::planning {
namespace {

// Branch on modes first, because they nearly determine the other variables.
constexpr LinearProgram::Column mode_column{.max = 1, .branching_rank = 1};
constexpr LinearProgram::Column partial_column{.max = 1, .branching_rank = 2};
constexpr LinearProgram::Column parent_column{.max = 1, .branching_rank = 3};

// Below this, a value is the solver's noise.
constexpr double solver_noise = 1e-5;

std::size_t draw_among(std::span<const std::size_t> columns, std::span<const double> values,
                       KeyedRng& rng) {
  std::vector<double> weights(columns.size());
  std::ranges::transform(columns, weights.begin(), [&](std::size_t column) {
    return values[column] > solver_noise ? values[column] : 0;
  });
  return rng.weighted(weights).value_or(columns.size() - 1);
}

}  // namespace

PlacementProgram::PlacementProgram(CostModel& model, CandidatePlacements modes, Seconds unit,
                                   Queueing queueing)
    : model_{model},
      modes_{std::move(modes)},
      unit_{unit},
      queueing_{queueing},
      window_times_(model.jobs().size()) {
  std::vector<RunSettings> one_mode(model.jobs().size());
  for (const JobPlacement& mode : modes_.all) {
    const Job& job = model.jobs()[mode.job];
    Columns& columns = columns_.emplace_back(Columns{.chosen = program_.add(mode_column)});
    one_mode[mode.job].push_back({columns.chosen, 1});
    if (job.tree) {
      add_fixed_tree(mode, columns.chosen);
    } else {
      add_choices(mode, columns);
    }
  }

  const auto within_streaming = [&](RunSettings& time) {
    time.push_back({streaming_, -1});
    program_.at_most(std::move(time), 0);
  };
  for (RunSettings& terms : one_mode) program_.exactly(std::move(terms), 1);
  for (RunSettings& time : window_times_) within_streaming(time);
  for (auto& [resource, time] : busy_times_) within_streaming(time);
  for (auto& [node, shares] : memory_shares_) program_.at_most(std::move(shares), 1);
  program_.at_most({{streaming_, -1}}, -min_streaming(model) / unit);
}

void PlacementProgram::add_fixed_tree(const JobPlacement& mode, std::size_t chosen) {
  const Job& job = model_.jobs()[mode.job];
  const Tree tree = job.tree.value_or(Tree{});
  const ResourceUsage usage = model_.footprint(job, tree, tree);
  for (const ResourceUsage::Use& use : usage.uses)
    add_use(job, use.resource, chosen, use.packets());
  for (const auto& [node, bytes] : usage.memory)
    add_memory(node, chosen, bytes.bytes * mode.window);
  window_times_[mode.job].push_back(
      {chosen, scaled(job, usage.round_trip()) / static_cast<double>(mode.window)});
}

void PlacementProgram::add_choices(const JobPlacement& mode, Columns& columns) {
  const Job& job = model_.jobs()[mode.job];
  const auto window = static_cast<double>(mode.window);
  add_memory(mode.root, columns.chosen, job.at_root.bytes * mode.window);
  const std::size_t latency = program_.add({});  // N L / W
  window_times_[mode.job].push_back({latency, 1});

  struct PartialAggregator {
    std::size_t column;  // y
    Seconds leg;
  };
  std::map<NodeId, PartialAggregator> partials;
  Crossings crossings;
  const auto partial_at = [&](NodeId node) {
    if (!partials.contains(node)) {
      const std::size_t column = program_.add(partial_column);
      add_memory(node, column, job.at_partial.bytes * mode.window);
      partials[node] = {column, add_edge(job, node, mode.root, column, crossings)};
    }
    return partials.at(node);
  };

  for (std::size_t rank = 0; rank < job.workers.size(); ++rank) {
    RunSettings one_parent{{columns.chosen, -1}};
    RunSettings round_trip{{latency, -1}};
    std::vector<std::size_t>& sends = columns.sends.emplace_back();
    for (const NodeId parent : mode.parents[rank]) {
      const std::size_t column = sends.emplace_back(program_.add(parent_column));
      Seconds legs = add_edge(job, job.workers[rank], parent, column, crossings);
      if (parent != mode.root) {
        const PartialAggregator partial = partial_at(parent);
        program_.at_most({{column, 1}, {partial.column, -1}}, 0);
        legs += partial.leg;
      }
      one_parent.push_back({column, 1});
      round_trip.push_back({column, scaled(job, legs) / window});
    }
    program_.exactly(std::move(one_parent), 0);
    program_.at_most(std::move(round_trip), 0);
  }
  if (queueing_ == Queueing::ignored) return;
  add_queueing(mode, columns.chosen, crossings.up);
  add_queueing(mode, columns.chosen, crossings.down);
}

// Returns the edge's leg: its latency up and back down.
Seconds PlacementProgram::add_edge(const Job& job, NodeId child, NodeId parent, std::size_t column,
                                   Crossings& crossings) {
  const auto cross = [&](std::map<Resource, RunSettings>& way, Resource resource) {
    way[resource].push_back({column, 1});
    add_use(job, resource, column, 1);
  };
  for (const Resource link : model_.route(child, parent).links) cross(crossings.up, link);
  cross(crossings.up, model_.adder_of(parent));
  for (const Resource link : model_.route(parent, child).links) cross(crossings.down, link);
  return model_.way_up(job, child, parent) + model_.way_down(job, child, parent);
}

void PlacementProgram::add_queueing(const JobPlacement& mode, std::size_t chosen,
                                    const std::map<Resource, RunSettings>& crossings) {
  const Job& job = model_.jobs()[mode.job];
  const std::size_t wait = program_.add({});  // N U / W, or N D / W
  window_times_[mode.job].push_back({wait, 1});
  for (auto [resource, row] : crossings) {
    const double time =
        scaled(job, model_.time_at(resource, job)) / static_cast<double>(mode.window);
    if (time == 0 || row.size() < 2) continue;
    for (LinearProgram::Term& term : row) term.factor = time;
    row.insert(row.end(), {{chosen, -time}, {wait, -1}});
    program_.at_most(std::move(row), 0);
  }
}

void PlacementProgram::add_use(const Job& job, Resource resource, std::size_t column,
                               double packets) {
  const double time = scaled(job, packets * model_.time_at(resource, job));
  if (time > 0) busy_times_[resource].push_back({column, time});
  if (model_.is_link(resource)) {
    load_.push_back({column, packets * static_cast<double>(job.stream.bytes)});
  }
}

void PlacementProgram::add_memory(NodeId node, std::size_t column, std::uint64_t bytes) {
  const auto memory = model_.topology().node(node).memory;
  if (!memory) return;
  memory_shares_[node].push_back(
      {column, static_cast<double>(bytes) / static_cast<double>(memory->bytes)});
}

double PlacementProgram::scaled(const Job& job, Seconds time) const {
  return job.for_all_blocks(time) / unit_;
}

LinearProgram PlacementProgram::for_least_load(Seconds streaming, double load) const {
  LinearProgram program = program_;
  program.columns[streaming_] = {.max = streaming / unit_ * (1 + rounding)};
  for (const auto& [column, bytes] : load_) program.columns[column].cost += bytes / load;
  return program;
}

Trees PlacementProgram::draw(std::span<const double> values, KeyedRng& rng) const {
  Trees trees;
  for (const Job& job : model_.jobs()) {
    std::vector<std::size_t> modes;
    std::vector<std::size_t> chosen;
    for (std::size_t m = 0; m < columns_.size(); ++m) {
      if (modes_.all[m].job != trees.size()) continue;
      modes.push_back(m);
      chosen.push_back(columns_[m].chosen);
    }
    const std::size_t m = modes[draw_among(chosen, values, rng)];
    const JobPlacement& mode = modes_.all[m];
    std::vector<NodeId> parents(mode.parents.size());
    for (std::size_t rank = 0; rank < parents.size(); ++rank) {
      parents[rank] = mode.parents[rank][draw_among(columns_[m].sends[rank], values, rng)];
    }
    trees.push_back(job.tree.value_or(Tree::two_level(mode.root, std::move(parents))));
  }
  return trees;
}

}  // namespace triode::planning
