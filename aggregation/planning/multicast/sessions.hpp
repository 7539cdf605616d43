// A job's trees for results, on the network's own routes. Its claims count the model's links, and
// then, in the adders' places, the nodes' copy budgets.
#pragma once

#include "triode/aggregation/planning/model/model.hpp"
#include "triode/aggregation/planning/multicast/admission.hpp"

namespace triode::planning {

class ResultRouter {
 public:
  // Its trees keep to what `occupancy` leaves of the copy budgets.
  ResultRouter(Model& model, const Job& job, NodeId root, const Occupancy& occupancy);

  [[nodiscard]] bool is_within_budgets(const Tree& tree) const;
  // The baseline: the routes from the root to each worker, merged wherever a switch can copy.
  [[nodiscard]] Tree merged_routes() const;
  // INMNT, or `rival` if that costs no more. Each call doubles the cost of the links that it chose,
  // so that the next looks elsewhere.
  Tree next_cheapest(const std::optional<Tree>& rival);

  // With `count` trees from next_cheapest, and `own`, each once.
  Session session(Seconds gap, std::size_t count, const std::optional<Tree>& own);
  [[nodiscard]] Session::Candidate candidate(const Tree& tree, Seconds gap) const;

 private:
  [[nodiscard]] double cost_of(NodeId from, NodeId to) const;
  [[nodiscard]] double cost_of(const Tree& tree) const;
  [[nodiscard]] bool passes_a_free_copier(NodeId from, NodeId to) const;
  [[nodiscard]] Tree solve_for_tree() const;
  void splice_out_idle_copiers(Tree& tree) const;

  Model& model_;
  const Job& job_;
  NodeId root_;
  std::map<NodeId, std::size_t> budgets_;  // of the switches that can copy
  std::vector<double> link_costs_;
};

}  // namespace triode::planning
