// `triode sim`: a scenario in virtual time.
#pragma once

#include "triode/experiments/scenario/scenario_report.hpp"

namespace triode {

struct SimulationOptions {
  Timing timing = Timing::fast;
  std::function<void(std::optional<double> share)> on_progress;
  // For a user's code that crashes or never returns. The process then exits with 1.
  std::function<void(const std::string& error)> on_fatal;

  // Files to write about one switch, and those that they must not replace.
  std::optional<std::filesystem::path> capture;
  std::optional<std::filesystem::path> trace;
  std::optional<std::string> node;
  FilesInUse inputs;
};

// Runs the scenario in virtual time. The same scenario gives the same report, on any machine.
// Throws an InputError if it is too large.
ScenarioReport simulate(const Scenario& scenario, const Roles& roles,
                        const SimulationOptions& options = {});

}  // namespace triode
