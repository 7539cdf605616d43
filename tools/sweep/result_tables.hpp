// A sweep's two tables. docs/sweeps.md lists their columns.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "triode/tools/report/report.hpp"
#include "triode/tools/sweep/design.hpp"
#include "triode/tools/sweep/results_folder.hpp"

namespace triode {

inline constexpr int results_version = 1;

struct PlannedRun {
  std::uint64_t seed;
  std::string id;
};

struct PlannedPoint {
  Point values;
  std::vector<std::uint32_t> jobs;
  std::vector<PlannedRun> runs;
  std::optional<std::string> refusal;  // why it cannot run
};

// Writes runs.csv and summary.csv from the runs that the folder has now. Returns the summary's
// rows, as objects.
Report write_tables(const ResultsFolder& folder, const Design& design,
                    std::span<const PlannedPoint> points);

}  // namespace triode
