// What Triode stores must mean the same after a default has changed. So recordings, plans and a
// sweep's runs state their defaults, each as "key=value". Values that a rule or the planner derives
// from others are left to follow them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "triode/chip/switch.hpp"
#include "triode/tools/switch/job_config.hpp"

namespace triode {

using Assignments = std::vector<std::string>;

// For what was stored before `wait` became the default.
inline constexpr std::string_view first_default_policy = "job.policy=adaptive";

// These two are of the whole file.
Assignments assignments_of(const SwitchSettings& chip);
Assignments assignments_of(const BridgeSettings& bridge);
// Of the job's own table: the keys that configs and scenarios share.
Assignments assignments_of(const JobConfig& config);

void append(Assignments& all, std::string_view prefix, const Assignments& more);

// Each is "key=value" or "table.key=value", and holds where that key has no value. "job.key" is
// for every job that there is, and "job.2.key" for the second.
Settings with_defaults(const Settings& file, std::span<const std::string> defaults);

}  // namespace triode
