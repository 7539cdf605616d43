#include "triode/aggregation/planning/roles/dina.hpp"

#include <algorithm>

#include "triode/aggregation/planning/model/forecast.hpp"
#include "triode/aggregation/planning/roles/baselines.hpp"
#include "triode/aggregation/planning/roles/formulation.hpp"
#include "triode/aggregation/planning/roles/search.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t draws = 32;
constexpr std::size_t draws_searched = 4;
constexpr std::size_t most_kicks = 512;

// These keep a plan of any size to seconds.
constexpr std::size_t most_choices_relaxed = 6000;
constexpr std::size_t most_choices_at_all = 20'000;
constexpr std::size_t most_relaxed_pivots = 20'000;
constexpr std::size_t search_work = 100'000'000;
constexpr std::size_t kicking_work = 10'000'000;
// And these keep `exact` to a few minutes.
constexpr std::size_t most_choices_branched = 12'000;
constexpr std::size_t pivots_times_rows_for_a_node = 100'000;

// The solver's own tolerance is a tenth of this.
constexpr double least_gain = 1e-6;
// S leaves out a round trip, which may not make a plan slower than a baseline by more than this.
constexpr double negligible_time = 1e-3;

struct Scored {
  Trees trees;
  Score score;
};

// Best first, and each only once.
class Ranking {
 public:
  explicit Ranking(Model& model) : model_{model} {}

  // Returns false if the trees overbook memory.
  bool add(const Trees& trees) {
    const auto score = Search{model_, trees}.score();
    if (score && std::ranges::find(all_, trees, &Scored::trees) == all_.end()) {
      const auto is_worse = [&](const Scored& other) { return score->beats(other.score); };
      all_.insert(std::ranges::find_if(all_, is_worse), {trees, *score});
    }
    return score.has_value();
  }

  [[nodiscard]] const std::vector<Scored>& all() const { return all_; }
  [[nodiscard]] const Scored& best() const { return all_.front(); }

 private:
  Model& model_;
  std::vector<Scored> all_;
};

Ranking rounded(Model& model, const Formulation& formulation, std::span<const double> values) {
  const Trees fallback = server_only(model);
  Dice dice{model.problem().seed};
  Ranking ranking{model};
  for (std::size_t draw = 0; draw < draws && !values.empty(); ++draw) {
    Trees trees = formulation.draw(values, dice);
    for (std::vector<std::size_t> left = largest_first(model); !ranking.add(trees);
         left.pop_back()) {
      trees[left.back()] = fallback[left.back()];
    }
  }
  return ranking;
}

// Adds the best draws to `starts`.
Proof relax_and_round(Model& model, const Scored& known, std::vector<Trees>& starts) {
  auto modes = every_mode(model, most_choices_relaxed);
  if (!modes) modes = every_mode(model, most_choices_relaxed, known.score.streaming);
  if (!modes) modes = likely_modes(model, most_choices_relaxed, known.trees);
  const Proof unsolved{.least_streaming = least_streaming(model), .has_stopped = true};
  if (modes->choices() > most_choices_at_all) return unsolved;

  const bool is_restricted = modes->is_restricted;
  using enum Formulation::Queueing;
  const Formulation formulation{model, std::move(*modes), known.score.streaming,
                                is_restricted ? ignored : counted};
  const Solution relaxed =
      solve(formulation.for_least_streaming(), {.pivots = most_relaxed_pivots});
  if (relaxed.values.empty()) return unsolved;
  const Ranking ranking = rounded(model, formulation, relaxed.values);
  for (const Scored& each : ranking.all()) {
    if (&each < &ranking.best() + draws_searched) starts.push_back(each.trees);
  }
  return {.least_streaming = relaxed.bound * known.score.streaming, .is_restricted = is_restricted};
}

// Half of them have a partial anywhere: no single move finds one that pays only for several racks.
Tree random_tree(const Model& model, const Job& job, Dice& dice) {
  const std::vector<NodeId> roots = possible_roots(model, job);
  const NodeId root = roots[dice.below(roots.size())];
  std::vector<NodeId> partials = model.aggregators_for(job);
  std::erase_if(partials, [&](NodeId node) {
    return !model.could_hold(node, job.at_partial, job.smallest_window());
  });
  if (partials.empty() || dice.below(2) == 0) {
    return dice.below(2) == 0 ? with_rack_partials(model, job, root)
                              : Tree::flat(root, job.workers.size());
  }
  const NodeId partial = partials[dice.below(partials.size())];
  std::vector<NodeId> parents(job.workers.size());
  for (NodeId& parent : parents) parent = dice.below(3) == 0 ? root : partial;
  return Tree::two_level(root, std::move(parents));
}

// No single move lets two jobs trade places. So one gets a random tree, the others at its root give
// way, and the search goes on from that, with the others' turns first.
void kick_and_search(Model& model, Ranking& ranking) {
  const Trees fallback = server_only(model);
  Dice dice{model.problem().seed, most_kicks};
  for (std::size_t kick = 0, work = 0; kick < most_kicks && work < kicking_work; ++kick) {
    Trees trees = ranking.best().trees;
    const std::size_t j = dice.below(trees.size());
    const Job& job = model.jobs()[j];
    if (job.tree) continue;
    Tree kicked = random_tree(model, job, dice);
    for (std::size_t other = 0; other < trees.size(); ++other) {
      if (trees[other].root == kicked.root || dice.below(trees.size()) == 0)
        trees[other] = fallback[other];
    }
    trees[j] = std::move(kicked);
    const Search search = improved(model, std::move(trees), kicking_work - work, j + 1);
    work += search.work();
    ranking.add(search.trees());
  }
}

Seconds longest_time(Model& model, const Trees& trees) {
  const std::vector<Footprint> prints = model.footprints(trees, trees);
  return forecast_of(model, prints, WindowChooser{model}.choose(prints).value_or(Windows{}))
      .longest;
}

}  // namespace

Solved dina(Model& model, std::span<const Trees> baselines) {
  Ranking ranking{model};
  Seconds best_baseline = Seconds::max();
  for (const Trees& trees : baselines) {
    ranking.add(trees);
    best_baseline = std::min(best_baseline, longest_time(model, trees));
  }
  const Seconds baseline_streaming = ranking.best().score.streaming;

  std::vector<Trees> starts;
  const Proof proof = relax_and_round(model, ranking.best(), starts);
  for (const Scored& baseline : ranking.all()) {
    Trees& trees = starts.emplace_back(baseline.trees);
    for (std::size_t j = 0; j < trees.size(); ++j) {
      if (!model.jobs()[j].tree) trees[j] = Tree::two_level(trees[j].root, trees[j].parents);
    }
  }
  for (const Trees& start : starts) {
    ranking.add(improved(model, start, search_work / starts.size()).trees());
  }

  kick_and_search(model, ranking);

  for (const Scored& each : ranking.all()) {
    if (each.score.streaming * (1 - rounding) > baseline_streaming) break;
    if (longest_time(model, each.trees) <= best_baseline * (1 + negligible_time)) {
      return {each.trees, proof};
    }
  }
  return {ranking.best().trees, proof};
}

Solved exact(Model& model, Trees known, std::size_t nodes) {
  Ranking ranking{model};
  ranking.add(known);
  const Seconds unit = ranking.best().score.streaming;
  auto modes = every_mode(model, most_choices_branched, unit);
  if (!modes) modes = likely_modes(model, most_choices_relaxed, known);
  Proof proof{.least_streaming = least_streaming(model), .is_restricted = modes->is_restricted};
  if (modes->choices() > most_choices_branched) {
    proof.has_stopped = true;
    return {std::move(known), proof};
  }

  const Formulation formulation{model, std::move(*modes), unit, Formulation::Queueing::counted};
  const auto improve_by = [&](const LinearProgram& program) {
    const std::size_t pivots = nodes * pivots_times_rows_for_a_node / program.rows.size();
    Solution solution =
        solve(program, {.pivots = pivots, .nodes = nodes, .cutoff = 1 - least_gain});
    Dice dice{0};
    if (!solution.values.empty()) ranking.add(formulation.draw(solution.values, dice));
    proof.has_stopped = proof.has_stopped || !solution.is_finished;
    return solution;
  };
  const Solution fastest = improve_by(formulation.for_least_streaming());
  const Score before = ranking.best().score;
  // What holds for some of the choices is no bound on the rest.
  if (!proof.is_restricted) {
    proof.least_streaming = fastest.is_finished
                                ? before.streaming
                                : std::max(proof.least_streaming, fastest.bound * unit);
  }
  const Solution lightest = improve_by(formulation.for_least_load(before.streaming, before.load));
  if (!lightest.is_finished) {
    proof.load_gap = 1 - std::max(0.0, lightest.bound * before.load / ranking.best().score.load);
  }
  return {ranking.best().trees, proof};
}

}  // namespace triode::planning
