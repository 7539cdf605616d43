// What the reports of all commands share. A report is a struct with TRIODE_JSON_FIELDS, which a
// command prints as JSON or as a table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triode/emu_core/time/units.hpp"
#include "triode/platform/formats/json_fields.hpp"

namespace triode {

inline constexpr int report_version = 1;

// The report of a command that failed before it had any other.
struct FailureReport {
  Omittable<std::string> error;
  TRIODE_JSON_FIELDS(error)
};

// The mean and percentiles of some times, in the unit that the report's key names. Percentiles are
// by nearest rank.
struct TimeSummary {
  // `times` must not be empty.
  static TimeSummary of(std::vector<double> times);
  // In microseconds. Nothing, if there are none.
  static std::optional<TimeSummary> of_latencies(const std::vector<Duration>& latencies);

  double mean = 0;
  double p50 = 0;
  double p99 = 0;
  TRIODE_JSON_FIELDS(mean, p50, p99)
};

// Rounded to a microsecond.
double reported_milliseconds(Duration duration);
std::optional<double> reported_milliseconds_of(std::optional<Duration> duration);

inline double reported_microseconds(Duration duration) {
  return static_cast<double>(duration.count()) / 1000;
}

}  // namespace triode
