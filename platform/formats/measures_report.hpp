// The Measures of an app or a policy, as reports give them.
#pragma once

#include <span>

#include "triode/emu_core/measures.hpp"
#include "triode/platform/formats/json_fields.hpp"

namespace triode {

// A copy of some Measures that keeps their samples, so that those of several can be pooled.
struct MeasuresRecord {
  struct Samples {
    std::uint64_t count = 0;
    double sum = 0, min = 0, max = 0;
    std::vector<double> kept;
    TRIODE_JSON_FIELDS(count, sum, min, max, kept)
  };

  static MeasuresRecord of(const Measures& measures);

  Measures::ByName<std::uint64_t> counts;
  Measures::ByName<double> values;
  Measures::ByName<Samples> distributions;
  TRIODE_JSON_FIELDS(counts, values, distributions)
};

struct MeasuresReport {
  // Percentiles are by nearest rank.
  struct Distribution {
    std::uint64_t count = 0;
    double mean = 0, min = 0, p50 = 0, p90 = 0, p99 = 0, max = 0;
    TRIODE_JSON_FIELDS(count, mean, min, p50, p90, p99, max)
  };

  // Of several records: counts are summed, values averaged, and samples pooled.
  static MeasuresReport of(std::span<const MeasuresRecord> records);

  Measures::ByName<std::uint64_t> counts;
  Measures::ByName<double> values;
  Measures::ByName<Distribution> distributions;
  TRIODE_JSON_FIELDS(counts, values, distributions)
};

}  // namespace triode
