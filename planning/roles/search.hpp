// Local search over the jobs' trees, one job at a time. It assumes that results descend the same
// trees.
#pragma once

#include <optional>

#include "triode/planning/model/windows.hpp"

namespace triode::planning {

struct PlanScore {
  // With `balance`, a move that relieves one of several bottlenecks is a gain, even if the
  // streaming time S stays the same.
  enum class Objective : std::uint8_t { balance, load };

  // Compares S, then the imbalance if the objective is `balance`, then the load, and then the round
  // trips.
  [[nodiscard]] bool beats(const PlanScore& other, Objective objective = Objective::load) const;

  Seconds streaming{};
  double imbalance = 0;  // the sum of (v / S)^4, over the times v of all resources and windows
  double load = 0;
  Seconds round_trips{};
};

class LocalSearch {
 public:
  LocalSearch(CostModel& model, Trees trees);

  [[nodiscard]] const Trees& trees() const { return trees_; }
  // Empty while the trees overbook memory.
  [[nodiscard]] const std::optional<PlanScore>& score() const { return score_; }
  // The work done so far. One unit is roughly one resource of one tree.
  [[nodiscard]] std::size_t work() const { return work_; }

  // Gives the job this tree if the plan is then better, and returns whether it is.
  bool offer(std::size_t job, Tree tree, PlanScore::Objective objective);

 private:
  void focus_on(std::size_t job);
  // Empty if the trees overbook memory, or if S is certain to be worse than it is now.
  std::optional<PlanScore> rescore();

  CostModel& model_;
  WindowChooser chooser_;
  Trees trees_;
  std::vector<ResourceUsage> footprints_;
  std::optional<PlanScore> score_;
  std::size_t work_ = 0;

  // The resource use of all jobs but the one in focus, so that scoring a tree for that job visits
  // only its own resources.
  std::size_t focus_ = 0;
  std::vector<Seconds> busy_;
  Seconds busiest_{};
  double fourth_powers_ = 0;
};

// A tree with a partial at each rack switch that has room and several of the job's workers. Other
// workers send to the root.
Tree with_rack_partials(const CostModel& model, const Job& job, NodeId root);
// The nodes that have room to be the job's root, ignoring other jobs.
std::vector<NodeId> possible_roots(const CostModel& model, const Job& job);

// Makes moves until none helps or `work` is spent: first for balance, and then for load. A move
// reassigns a worker, a rack or a partial's workers, or changes a job's root. Jobs take turns,
// starting with `first`.
LocalSearch search_locally(CostModel& model, Trees start, std::size_t work, std::size_t first = 0);

}  // namespace triode::planning
