// Coarse grain: one simulated frame stands for K packets.
//
// The run is of a scenario K times smaller, with each tensor, rate, window, queue and memory
// divided by K. All times stay as they are, but that a frame takes K times as long to cross each
// link. The firmware and the workers are the same, and know nothing of it.
#pragma once

#include "triode/experiments/scenario/outcome.hpp"
#include "triode/experiments/scenario/roles.hpp"

namespace triode {

struct CoarseScenario {
  // With the scenario's `grain`. `needs_packets` names anything that rules out all but 1, such as a
  // flag. Throws an InputError.
  static CoarseScenario of(const Scenario& scenario, const Roles& roles,
                           std::optional<std::string> needs_packets = std::nullopt);
  static CoarseScenario at(std::size_t grain, const Scenario& scenario, const Roles& roles);

  // Multiplies the run's counts, so that they are of packets again.
  void restore_counts(ScenarioOutcome& outcome) const;
  // A rough guess at the time that it takes to simulate.
  [[nodiscard]] std::chrono::seconds cost() const;
  // What to tell a user who is about to wait that long, if anything.
  [[nodiscard]] std::optional<std::string> advice() const;

  std::size_t grain = 1;
  Scenario scenario;
  Roles roles;
  std::size_t safe_grain = 1;  // what "auto" picks
};

}  // namespace triode
