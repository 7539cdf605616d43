#include "triode/planning/roles/dina.hpp"

#include <algorithm>

#include "triode/planning/model/forecast.hpp"
#include "triode/planning/roles/baselines.hpp"
#include "triode/planning/roles/formulation.hpp"
#include "triode/planning/roles/search.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t roundings = 32;
constexpr std::size_t roundings_searched = 4;
constexpr std::size_t max_kicks = 512;

// These limits keep planning to seconds, for a problem of any size.
constexpr std::size_t max_choices_relaxed = 6000;
constexpr std::size_t max_choices_at_all = 20'000;
constexpr std::size_t max_relaxed_pivots = 20'000;
constexpr std::size_t search_work = 100'000'000;
constexpr std::size_t kicking_work = 10'000'000;
// And these keep `exact` to a few minutes.
constexpr std::size_t max_choices_branched = 12'000;
constexpr std::size_t pivots_times_rows_for_a_node = 100'000;

// The solver's own tolerance is a tenth of this.
constexpr double min_gain = 1e-6;
// The streaming time leaves out a round trip. With it counted, a plan may be slower than a baseline
// by at most this share.
constexpr double negligible_time = 1e-3;

struct ScoredTrees {
  Trees trees;
  PlanScore score;
};

// The distinct plans found so far, best first.
class Ranking {
 public:
  explicit Ranking(CostModel& model) : model_{model} {}

  // Returns false if the trees overbook memory.
  bool add(const Trees& trees) {
    const auto score = LocalSearch{model_, trees}.score();
    if (score && std::ranges::find(all_, trees, &ScoredTrees::trees) == all_.end()) {
      const auto is_worse = [&](const ScoredTrees& other) { return score->beats(other.score); };
      all_.insert(std::ranges::find_if(all_, is_worse), {trees, *score});
    }
    return score.has_value();
  }

  [[nodiscard]] const std::vector<ScoredTrees>& all() const { return all_; }
  [[nodiscard]] const ScoredTrees& best() const { return all_.front(); }

 private:
  CostModel& model_;
  std::vector<ScoredTrees> all_;
};

Ranking rounded(CostModel& model, const PlacementProgram& formulation,
                std::span<const double> values) {
  const Trees fallback = server_only(model);
  KeyedRng rng{model.problem().seed};
  Ranking ranking{model};
  for (std::size_t draw = 0; draw < roundings && !values.empty(); ++draw) {
    Trees trees = formulation.draw(values, rng);
    for (std::vector<std::size_t> left = largest_first(model); !ranking.add(trees);
         left.pop_back()) {
      trees[left.back()] = fallback[left.back()];
    }
  }
  return ranking;
}

// Solves the LP relaxation, rounds it at random, and adds the best draws to `starts`.
SolverBounds relax_and_round(CostModel& model, const ScoredTrees& known,
                             std::vector<Trees>& starts) {
  auto modes = every_mode(model, max_choices_relaxed);
  if (!modes) modes = every_mode(model, max_choices_relaxed, known.score.streaming);
  if (!modes) modes = likely_modes(model, max_choices_relaxed, known.trees);
  const SolverBounds unsolved{.min_streaming = min_streaming(model), .has_stopped = true};
  if (modes->choices() > max_choices_at_all) return unsolved;

  const bool is_restricted = modes->is_restricted;
  using enum PlacementProgram::Queueing;
  const PlacementProgram formulation{model, std::move(*modes), known.score.streaming,
                                     is_restricted ? ignored : counted};
  const Solution relaxed = solve(formulation.for_least_streaming(), {.pivots = max_relaxed_pivots});
  if (relaxed.values.empty()) return unsolved;
  const Ranking ranking = rounded(model, formulation, relaxed.values);
  for (std::size_t i = 0; i < std::min(roundings_searched, ranking.all().size()); ++i)
    starts.push_back(ranking.all()[i].trees);
  return {.min_streaming = relaxed.bound * known.score.streaming, .is_restricted = is_restricted};
}

// Half of the trees get one partial at a random switch, because no single move of the local search
// finds a partial that pays off only for several racks together.
Tree random_tree(const CostModel& model, const Job& job, KeyedRng& rng) {
  const std::vector<NodeId> roots = possible_roots(model, job);
  const NodeId root = roots[rng.below(roots.size())];
  std::vector<NodeId> partials = model.aggregators_for(job);
  std::erase_if(partials, [&](NodeId node) {
    return !model.could_hold(node, job.at_partial, job.min_window());
  });
  if (partials.empty() || rng.below(2) == 0) {
    return rng.below(2) == 0 ? with_rack_partials(model, job, root)
                             : Tree::flat(root, job.workers.size());
  }
  const NodeId partial = partials[rng.below(partials.size())];
  std::vector<NodeId> parents(job.workers.size());
  for (NodeId& parent : parents) parent = rng.below(3) == 0 ? root : partial;
  return Tree::two_level(root, std::move(parents));
}

// Iterated local search, because no single move lets two jobs swap places. Each kick gives one job
// a random tree and resets the other jobs at its root. The search then resumes, with the other jobs
// moving first.
void kick_and_search(CostModel& model, Ranking& ranking) {
  const Trees fallback = server_only(model);
  KeyedRng rng{model.problem().seed, max_kicks};
  for (std::size_t kick = 0, work = 0; kick < max_kicks && work < kicking_work; ++kick) {
    Trees trees = ranking.best().trees;
    const std::size_t j = rng.below(trees.size());
    const Job& job = model.jobs()[j];
    if (job.tree) continue;
    Tree kicked = random_tree(model, job, rng);
    for (std::size_t other = 0; other < trees.size(); ++other) {
      if (trees[other].root == kicked.root || rng.below(trees.size()) == 0)
        trees[other] = fallback[other];
    }
    trees[j] = std::move(kicked);
    const LocalSearch search = search_locally(model, std::move(trees), kicking_work - work, j + 1);
    work += search.work();
    ranking.add(search.trees());
  }
}

Seconds longest_time(CostModel& model, const Trees& trees) {
  const std::vector<ResourceUsage> usages = model.footprints(trees, trees);
  return forecast_of(model, usages, WindowChooser{model}.choose(usages).value_or(Windows{}))
      .longest;
}

}  // namespace

SolverResult dina(CostModel& model, std::span<const Trees> baselines) {
  Ranking ranking{model};
  Seconds best_baseline = Seconds::max();
  for (const Trees& trees : baselines) {
    ranking.add(trees);
    best_baseline = std::min(best_baseline, longest_time(model, trees));
  }
  const Seconds baseline_streaming = ranking.best().score.streaming;

  std::vector<Trees> starts;
  const SolverBounds proof = relax_and_round(model, ranking.best(), starts);
  for (const ScoredTrees& baseline : ranking.all()) {
    Trees& trees = starts.emplace_back(baseline.trees);
    for (std::size_t j = 0; j < trees.size(); ++j) {
      if (!model.jobs()[j].tree) trees[j] = Tree::two_level(trees[j].root, trees[j].parents);
    }
  }
  for (const Trees& start : starts) {
    ranking.add(search_locally(model, start, search_work / starts.size()).trees());
  }

  kick_and_search(model, ranking);

  for (const ScoredTrees& each : ranking.all()) {
    if (each.score.streaming * (1 - rounding) > baseline_streaming) break;
    if (longest_time(model, each.trees) <= best_baseline * (1 + negligible_time)) {
      return {each.trees, proof};
    }
  }
  return {ranking.best().trees, proof};
}

SolverResult exact(CostModel& model, Trees known, std::size_t nodes) {
  Ranking ranking{model};
  ranking.add(known);
  const Seconds unit = ranking.best().score.streaming;
  auto modes = every_mode(model, max_choices_branched, unit);
  if (!modes) modes = likely_modes(model, max_choices_relaxed, known);
  SolverBounds proof{.min_streaming = min_streaming(model), .is_restricted = modes->is_restricted};
  if (modes->choices() > max_choices_branched) {
    proof.has_stopped = true;
    return {std::move(known), proof};
  }

  const PlacementProgram formulation{model, std::move(*modes), unit,
                                     PlacementProgram::Queueing::counted};
  const auto improve_by = [&](const LinearProgram& program) {
    const std::size_t pivots = nodes * pivots_times_rows_for_a_node / program.rows.size();
    Solution solution = solve(program, {.pivots = pivots, .nodes = nodes, .cutoff = 1 - min_gain});
    KeyedRng rng{0};
    if (!solution.values.empty()) ranking.add(formulation.draw(solution.values, rng));
    proof.has_stopped = proof.has_stopped || !solution.is_finished;
    return solution;
  };
  const Solution fastest = improve_by(formulation.for_least_streaming());
  const PlanScore before = ranking.best().score;
  // A bound over a restricted set of choices says nothing about the others.
  if (!proof.is_restricted) {
    proof.min_streaming = fastest.is_finished ? before.streaming
                                              : std::max(proof.min_streaming, fastest.bound * unit);
  }
  const Solution lightest = improve_by(formulation.for_least_load(before.streaming, before.load));
  if (!lightest.is_finished) {
    proof.load_gap = 1 - std::max(0.0, lightest.bound * before.load / ranking.best().score.load);
  }
  return {ranking.best().trees, proof};
}

}  // namespace triode::planning
