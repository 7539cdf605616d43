// A scenario's plan, however it is come by.
#pragma once

#include "triode/tools/scenario/roles.hpp"

namespace triode {

// The planner's answer, with the model that gives its numbers their meaning.
struct Planned : Pinned {
  // Throws an InputError if a job fits nowhere.
  Planned(const Scenario& its_scenario, planning::Algorithm its_algorithm);

  [[nodiscard]] Roles roles() const;
  // Of what the prediction leaves out, and of solvers that stopped.
  [[nodiscard]] std::vector<std::string> warnings() const;
  // No plan that the solver was offered has a shorter S. Nothing, if no solver ran.
  [[nodiscard]] std::optional<planning::Seconds> lower_bound() const;
  // The share by which S may be too long.
  [[nodiscard]] double gap() const;

  const Scenario& scenario;
  planning::Algorithm algorithm;
  planning::Model model;
  planning::Plan plan;
};

// As the scenario's `plan` says. It adds to the scenario's warnings. Throws an InputError.
Roles roles_for(Scenario& scenario);
// Roles that are quick to find, and that are refused whenever those above would be.
Roles stand_in_roles_for(Scenario& scenario);

// From one plan to the next, in steps that overload no link, adder or memory.
struct Reconfiguration {
  struct Step {
    std::vector<JobId> paused;
    std::vector<JobId> moved;
  };

  // The scenario is the new plan's. A job that `before` lacks is new, and one that is `unchanged`
  // stays as it is.
  static std::vector<Step> between(const Scenario& scenario, const Roles& before,
                                   const Roles& after, const std::set<JobId>& unchanged);
};

}  // namespace triode
