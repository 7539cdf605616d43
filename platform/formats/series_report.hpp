// A TimeSeries as JSON.
#pragma once

#include "triode/emu_core/time/time_series.hpp"
#include "triode/platform/formats/json_fields.hpp"
#include "triode/platform/formats/report.hpp"

namespace triode {

// On the clock of the process that made it.
struct SeriesRecord {
  static SeriesRecord of(const TimeSeries& series) {
    return {std::to_string(series.start().time_since_epoch().count()), series.width(),
            series.bins()};
  }
  [[nodiscard]] Time start() const { return Time{Duration{std::stoll(start_ns)}}; }

  std::string start_ns;  // as text, because many readers of JSON would round it
  Duration interval_ns{};
  std::vector<std::uint64_t> values;
  TRIODE_JSON_FIELDS(start_ns, interval_ns, values)
};

// From the start of a run.
struct SeriesReport {
  static SeriesReport of(const SeriesRecord& record, Time origin) {
    return {reported_milliseconds(record.start() - origin),
            reported_milliseconds(record.interval_ns), record.values};
  }

  double start_ms = 0, interval_ms = 0;
  std::vector<std::uint64_t> values;
  TRIODE_JSON_FIELDS(start_ms, interval_ms, values)
};

}  // namespace triode
