// Which node does what for each job.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

using planning::JobRoles;
using Roles = std::map<JobId, JobRoles>;

// With no planner: unless the job says otherwise, its root is the most central switch with room, or
// else its server, and each rack's switch is a partial. Jobs share a switch's memory equally, and
// are not paced. Throws an InputError.
Roles rack_roles(const Scenario& scenario);

// For the planner. A job that gives its `root` or `partials` has its tree by the rule above.
planning::PlanningProblem problem_of(const Scenario& scenario);

// The least time between a worker's blocks. With no congestion control it is the job's share, which
// the roles give. Otherwise it only keeps the job from outrunning its own links.
Duration pacing_gap(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles);

}  // namespace triode
