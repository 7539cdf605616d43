#include "triode/tools/sweep/result_tables.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/emu_core/files/csv.hpp"
#include "triode/tools/sweep/interval.hpp"

namespace triode {
namespace {

struct Measure {
  const char* column;
  const char* pointer;  // into the job's report, or else the run's
};

constexpr auto measures = std::to_array<Measure>({{"iteration_ms", "/iteration_ms/mean"},
                                                  {"contribution", "/contribution"},
                                                  {"iteration_p50_ms", "/iteration_ms/p50"},
                                                  {"iteration_p99_ms", "/iteration_ms/p99"},
                                                  {"detection_ms", "/detection_ms/mean"},
                                                  {"degraded_blocks", "/degraded_blocks"},
                                                  {"network_bytes", "/network_bytes"}});

Report measured(const Measure& measure, const Report& job, const Report& run) {
  const Report::json_pointer pointer{measure.pointer};
  if (job.contains(pointer)) return job.at(pointer);
  return run.contains(pointer) ? run.at(pointer) : Report{};
}

Report start_of_row(const Design& design, const PlannedPoint& point, const Report& job_id) {
  Report row{
      {"version", results_version}, {"triode", triode_version()}, {"sources", triode_sources()}};
  for (std::size_t i = 0; i < design.axes.size(); ++i) row[design.axes[i].key] = point.values[i];
  row["job"] = job_id;
  return row;
}

Report job_in(const Report& run, const Report& id) {
  for (const Report& job : run.value("jobs", Report::array())) {
    if (job.at("id") == id) return job;
  }
  return Report::object();
}

// `run` is null if it has yet to be made.
Report run_row(Report row, const PlannedPoint& point, const PlannedRun& planned,
               const Report& run) {
  const Report job = run.is_null() ? Report::object() : job_in(run, row.at("job"));
  const bool is_ok = !job.empty() && !job.contains("error");
  Report error = point.refusal.value_or("");
  if (!run.is_null() && !is_ok)
    error = job.value("error", run.value("error", "it has no such job"));
  const char* failure = error.get<std::string>().empty() ? "pending" : "failed";
  row.update({{"seed", planned.seed},
              {"status", is_ok ? "ok" : failure},
              {"steps", is_ok ? job.at("iterations") : Report(0)}});
  for (const Measure& measure : measures) {
    row[measure.column] = is_ok ? measured(measure, job, run) : Report{};
  }
  row.update({{"verified", job.value("verified", Report{})},
              {"payload", job.value("payload", Report{})},
              {"scenario", run.is_null() ? "" : ResultsFolder::scenario_file(planned.id).string()},
              {"report", run.is_null() ? "" : ResultsFolder::report_file(planned.id).string()},
              {"error", error}});
  return row;
}

void add_estimate(Report& row, const std::string& column, const std::vector<Report>& runs) {
  std::vector<double> samples;
  for (const Report& run : runs) {
    if (run.at(column).is_number()) samples.push_back(run.at(column).get<double>());
  }
  row.update({{column, nullptr}, {column + "_low", nullptr}, {column + "_high", nullptr}});
  if (samples.empty()) return;
  const auto [mean, margin] = Estimate::of(samples);
  row[column] = mean;
  if (!margin) return;
  row[column + "_low"] = std::max(mean - *margin, 0.0);
  row[column + "_high"] = column == "contribution" ? std::min(mean + *margin, 1.0) : mean + *margin;
}

Report summary_row(Report row, const std::vector<Report>& runs) {
  std::map<std::string, std::size_t> by_status;
  std::uint64_t steps = 0;
  std::string error;
  for (const Report& run : runs) {
    ++by_status[run.at("status")];
    steps += run.at("steps").get<std::uint64_t>();
    if (error.empty()) error = run.at("error");
  }
  const std::string status = by_status.size() == 1 ? by_status.begin()->first : "incomplete";
  row.update({{"status", status},
              {"seeds", by_status["ok"]},
              {"pending", by_status["pending"]},
              {"steps", steps}});
  for (const Measure& measure : measures) add_estimate(row, measure.column, runs);
  row["error"] = error;
  return row;
}

// Its columns are those of its first row.
class CsvTable {
 public:
  void add(const Report& row) {
    std::vector<std::string> columns;
    std::vector<std::string> cells;
    for (const auto& [column, value] : row.items()) {
      columns.push_back(column);
      cells.push_back(cell_of(value));
    }
    if (text_.empty()) text_ = csv_row(columns);
    text_ += csv_row(cells);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static std::string cell_of(const Report& value) {
    if (value.is_number_float()) return fmt::format("{:.10g}", value.get<double>());
    if (value.is_string()) return value;
    return value.is_null() ? "" : value.dump();
  }

  std::string text_;
};

}  // namespace

Report write_tables(const ResultsFolder& folder, const Design& design,
                    std::span<const PlannedPoint> points) {
  CsvTable runs;
  CsvTable summary;
  Report summary_rows = Report::array();
  for (const PlannedPoint& point : points) {
    const Report job_ids = point.jobs.empty() ? Report::array({nullptr}) : Report(point.jobs);
    std::vector<std::vector<Report>> rows_by_job(job_ids.size());
    for (const PlannedRun& planned : point.runs) {
      const Report run = point.refusal ? Report{} : folder.report_of(planned.id);
      for (std::size_t job = 0; job < job_ids.size(); ++job) {
        runs.add(rows_by_job[job].emplace_back(
            run_row(start_of_row(design, point, job_ids[job]), point, planned, run)));
      }
    }
    for (std::size_t job = 0; job < job_ids.size(); ++job) {
      summary.add(summary_rows.emplace_back(
          summary_row(start_of_row(design, point, job_ids[job]), rows_by_job[job])));
    }
  }
  folder.write("runs.csv", runs.text());
  folder.write("summary.csv", summary.text());
  return summary_rows;
}

}  // namespace triode
