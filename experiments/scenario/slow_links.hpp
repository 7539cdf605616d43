// Finds the ranks whose packets came more slowly than the others', and the link that is to blame.
#pragma once

#include "triode/experiments/scenario/outcome.hpp"
#include "triode/experiments/scenario/roles.hpp"

namespace triode {

struct SlowLink {
  std::string from, to;
  std::string cause;  // down, delay, congestion or loss
  TRIODE_JSON_FIELDS(from, to, cause)
};

// By rank. A link that troubles all ranks alike makes none of them a straggler, so it is not named.
std::vector<std::optional<SlowLink>> slow_links_of(const Scenario& scenario, const ScenarioJob& job,
                                                   const JobRoles& roles,
                                                   const ScenarioOutcome& outcome);

}  // namespace triode
