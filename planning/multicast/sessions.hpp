// Builds one job's candidate trees for results, over the network's unicast routes. Claims use the
// model's resource numbers, except that a node's adder stands for its copy budget.
#pragma once

#include "triode/planning/model/model.hpp"
#include "triode/planning/multicast/admission.hpp"

namespace triode::planning {

class ResultRouter {
 public:
  // Its trees keep to what `occupancy` leaves of the copy budgets.
  ResultRouter(CostModel& model, const Job& job, NodeId root, const LinkOccupancy& occupancy);

  [[nodiscard]] bool is_within_budgets(const Tree& tree) const;
  // The baseline: the routes from the root to each worker, merged wherever a switch can copy.
  [[nodiscard]] Tree merged_routes() const;
  // The INMNT tree, or `incumbent` if that costs no more. Each call doubles the cost of the links
  // that it chose, so that the next call prefers others.
  Tree next_cheapest(const std::optional<Tree>& incumbent);

  // A session whose candidates are `own` and `count` trees from next_cheapest(), without
  // duplicates.
  MulticastSession session(Seconds gap, std::size_t count, const std::optional<Tree>& own);
  [[nodiscard]] MulticastSession::Candidate candidate(const Tree& tree, Seconds gap) const;

 private:
  [[nodiscard]] double cost_of(NodeId from, NodeId to) const;
  [[nodiscard]] double cost_of(const Tree& tree) const;
  [[nodiscard]] bool passes_a_free_copier(NodeId from, NodeId to) const;
  [[nodiscard]] Tree solve_for_tree() const;
  void splice_out_idle_copiers(Tree& tree) const;

  CostModel& model_;
  const Job& job_;
  NodeId root_;
  std::map<NodeId, std::size_t> budgets_;  // of the switches that can copy
  std::vector<double> link_costs_;
};

}  // namespace triode::planning
