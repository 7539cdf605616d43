// The part of a scenario's report that tells of its requests.
#pragma once

#include "triode/tools/scenario/outcome.hpp"

namespace triode {

// `requests` and `sites`, as planned.
Report planned_requests(const Scenario& scenario);

// The same, with what came of them. It has an `error` if a result was wrong, or none came.
Report request_summary(const Scenario& scenario, const ScenarioOutcome& outcome,
                       std::vector<std::string>& warnings);

}  // namespace triode
