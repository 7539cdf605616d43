#pragma once

#include "triode/tools/scenario/outcome.hpp"

namespace triode {

// One entry of a scenario report's `jobs`. Times and sums come from the workers; who straggled, and
// how soon that was seen, is the root's own finding.
Report job_summary(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles,
                   const ScenarioOutcome& outcome, std::vector<std::string>& warnings);

}  // namespace triode
