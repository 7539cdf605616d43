// What Triode stores must mean the same after a default has changed. So recordings, plans and a
// sweep's runs state their defaults, each as "key=value". Values that a rule or the planner derives
// from others are left to follow them.
#pragma once

#include <fmt/format.h>

#include "triode/chip/core/switch.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

using Assignments = std::vector<std::string>;

template <class T>
std::string assignment(std::string_view key, const T& value) {
  return fmt::format("{}={}", key, value);
}

inline std::string assignment(std::string_view key, Duration time) {
  return fmt::format("{}={}ns", key, time.count());
}

// For what was stored before `wait` became the default.
inline constexpr std::string_view first_default_policy = "job.policy=adaptive";

// For what was stored before jobs had congestion control.
inline constexpr std::string_view first_congestion_control = "job.congestion=none";

// The keys that these two give are complete, with their table's name.
Assignments assignments_of(const SwitchSettings& chip);
Assignments assignments_of(const BridgeSettings& bridge);
void append(Assignments& all, std::string_view prefix, const Assignments& more);

// Each is "key=value" or "table.key=value", and holds where that key has no value. "job.key" is
// for every job that there is, and "job.2.key" for the second.
Settings with_defaults(const Settings& file, std::span<const std::string> defaults);

}  // namespace triode
