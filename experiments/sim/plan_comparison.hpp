// Checks plans' predictions in the simulator, and compares the planner's algorithms.
#pragma once

#include "triode/experiments/plans/plan_report.hpp"

namespace triode {

// Adds what one all-reduce of every job takes on the emulated switches, all begun at once. As in
// the model, there are no stragglers, no loss and no other traffic.
void add_simulation(const ScenarioPlan& planned, PlanReport& report);

struct ComparisonReport {
  struct Entry {
    std::string algorithm;
    Inlined<PlanReport> plan;
    Omittable<std::string> refusal;  // why there is no plan
    TRIODE_JSON_FIELDS(algorithm, plan, refusal)
  };

  // If all the algorithms refuse, that is an InputError.
  static ComparisonReport of(const Scenario& scenario,
                             std::span<const planning::Algorithm> algorithms, bool simulates);

  std::uint64_t seed = 0;
  std::vector<Entry> plans;
  std::vector<std::string> warnings;
  TRIODE_JSON_FIELDS(seed, plans, warnings)
};

}  // namespace triode
