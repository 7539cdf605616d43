// A sweep's two tables. docs/stragglers/sweeps.md lists their columns.
#pragma once

#include "triode/experiments/sweep/design.hpp"
#include "triode/experiments/sweep/results_folder.hpp"
#include "triode/platform/formats/text_table.hpp"

namespace triode {

inline constexpr int results_version = 1;

struct PlannedRun {
  std::uint64_t seed;
  std::string id;
};

struct PlannedPoint {
  Point values;
  std::vector<JobId> jobs;
  std::vector<PlannedRun> runs;
  std::optional<std::string> refusal;  // why it cannot run
};

// A mean over the seeds, and its 95% interval.
struct MeasureSummary {
  std::optional<double> mean, low, high;
};

// A row of summary.csv: one job at one point.
struct PointSummary {
  void write_into(const Json& row) const { row.set(cells()); }
  [[nodiscard]] NamedValues<JsonScalar> cells() const;

  NamedValues<JsonScalar> values;  // of the axes
  std::optional<JobId> job;        // none if the point has none, or cannot run
  std::string status;
  std::uint64_t seeds = 0, pending = 0, steps = 0;
  std::map<std::string, MeasureSummary, std::less<>> measures;  // by column
  std::vector<std::string> own_columns;  // those that the user's code gave, anywhere in the sweep
  std::string error;
};

// Writes runs.csv and summary.csv from the runs that the folder has now.
std::vector<PointSummary> write_tables(const ResultsFolder& folder, const SweepDesign& design,
                                       std::span<const PlannedPoint> points);

}  // namespace triode
