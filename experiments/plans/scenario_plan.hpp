// Gets the roles for a scenario's jobs, from the planner, from a saved plan or by racks. It also
// orders the steps from one plan to another.
#pragma once

#include "triode/experiments/scenario/roles.hpp"

namespace triode {

// The planner's output for a scenario, with the model that is needed to interpret it.
struct ScenarioPlan : Pinned {
  // Throws an InputError if a job fits nowhere.
  ScenarioPlan(const Scenario& its_scenario, planning::Algorithm its_algorithm);

  [[nodiscard]] Roles roles() const;
  // Warnings about effects that the prediction ignores, and about a solver that hit its limit.
  [[nodiscard]] std::vector<std::string> warnings() const;
  // A lower bound on the streaming time, over the plans that the solver considered. Empty if no
  // solver ran.
  [[nodiscard]] std::optional<planning::Seconds> lower_bound() const;
  // The optimality gap: the share by which the streaming time may exceed the optimum.
  [[nodiscard]] double gap() const;

  const Scenario& scenario;
  planning::Algorithm algorithm;
  planning::CostModel model;
  planning::Plan plan;
};

// The roles that the scenario's `plan` key asks for. Adds to the scenario's warnings, and may throw
// an InputError.
Roles roles_for(Scenario& scenario);
// Cheap roles for validating a scenario without running a solver. It throws whenever roles_for()
// would.
Roles stand_in_roles_for(Scenario& scenario);

// The steps that lead from one plan to the next without overloading a link, an adder or memory.
struct Reconfiguration {
  struct Step {
    std::vector<JobId> paused;
    std::vector<JobId> moved;
    TRIODE_JSON_FIELDS(paused, moved)
  };

  // `scenario` is that of the new plan. A job that is missing from `before` is new, and jobs in
  // `unchanged` are not moved.
  static std::vector<Step> between(const Scenario& scenario, const Roles& before,
                                   const Roles& after, const std::set<JobId>& unchanged);
};

}  // namespace triode
