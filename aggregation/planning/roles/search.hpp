// A set of trees that is improved one job at a time. Results descend the same trees.
#pragma once

#include <optional>

#include "triode/aggregation/planning/model/windows.hpp"

namespace triode::planning {

struct Score {
  // With `balance`, a move that relieves one of several bottlenecks counts, though S stays.
  enum class Aim : std::uint8_t { balance, load };

  // S comes first; then the aim; then the load, and the round trips.
  [[nodiscard]] bool beats(const Score& other, Aim aim = Aim::load) const;

  Seconds streaming{};
  double strain = 0;  // the sum of (v / S)^4, over the times v of all resources and windows
  double load = 0;
  Seconds round_trips{};
};

class Search {
 public:
  Search(Model& model, Trees trees);

  [[nodiscard]] const Trees& trees() const { return trees_; }
  // Nothing, while the trees overbook memory.
  [[nodiscard]] const std::optional<Score>& score() const { return score_; }
  // So far, in a unit that is roughly one resource of one tree.
  [[nodiscard]] std::size_t work() const { return work_; }

  // Gives the job this tree if the plan is then better, and returns whether it is.
  bool offer(std::size_t job, Tree tree, Score::Aim aim);

 private:
  void focus_on(std::size_t job);
  // Nothing either, if S is sure to be worse than it is now.
  std::optional<Score> rescore();

  Model& model_;
  WindowChooser chooser_;
  Trees trees_;
  std::vector<Footprint> footprints_;
  std::optional<Score> score_;
  std::size_t work_ = 0;

  // What all jobs but one take, so that a tree for that one is scored by its own resources.
  std::size_t focus_ = 0;
  std::vector<Seconds> busy_;
  Seconds busiest_{};
  double fourth_powers_ = 0;
};

// Those of the job's racks that can be partials, and have several workers, are. The rest go flat.
Tree with_rack_partials(const Model& model, const Job& job, NodeId root);
// The nodes that could be its root if no other job were there.
std::vector<NodeId> possible_roots(const Model& model, const Job& job);

// Makes moves until none helps, or until it has done so much work: first for balance, and then
// for load. A move reassigns a worker, a rack or a partial's workers, or changes a job's root.
// The jobs take turns, from the `first`.
Search improved(Model& model, Trees start, std::size_t work, std::size_t first = 0);

}  // namespace triode::planning
