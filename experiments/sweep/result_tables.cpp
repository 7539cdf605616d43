#include "triode/experiments/sweep/result_tables.hpp"

#include <iterator>

#include "triode/experiments/sweep/interval.hpp"
#include "triode/platform/formats/csv.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

using Cells = NamedValues<JsonScalar>;

template <class T>
JsonScalar or_null(const std::optional<T>& value) {
  return value ? JsonScalar{*value} : JsonScalar{};
}

template <class Figures>
JsonScalar or_null(const std::optional<Figures>& figures, double Figures::* figure) {
  return figures ? JsonScalar{*figures.*figure} : JsonScalar{};
}

// A column of runs.csv, which summary.csv averages.
struct Measure {
  std::string_view column;
  JsonScalar (*of)(const JobReport& job, const StoredRun& run);
};

constexpr auto all_measures = std::to_array<Measure>({
    {"iteration_ms",
     [](auto& job, auto&) { return or_null(job.iteration_ms, &TimeSummary::mean); }},
    {"contribution", [](auto& job, auto&) { return or_null(job.contribution); }},
    {"iteration_p50_ms",
     [](auto& job, auto&) { return or_null(job.iteration_ms, &TimeSummary::p50); }},
    {"iteration_p99_ms",
     [](auto& job, auto&) { return or_null(job.iteration_ms, &TimeSummary::p99); }},
    {"detection_ms",
     [](auto& job, auto&) { return or_null(job.detection_ms, &DetectionReport::mean); }},
    {"degraded_blocks", [](auto& job, auto&) { return JsonScalar{job.degraded_blocks}; }},
    {"network_bytes", [](auto&, auto& run) { return or_null(run.network_bytes); }},
});

Cells start_of_row(const PointSummary& point) {
  Cells row{
      {"version", results_version}, {"triode", triode_version()}, {"sources", triode_sources()}};
  std::ranges::copy_if(point.values, std::back_inserter(row),
                       [](const auto& axis) { return axis.first != "version"; });
  row.emplace_back("job", point.job ? JsonScalar{std::uint64_t{point.job->value()}} : JsonScalar{});
  return row;
}

// Gathers one job's runs at one point.
class JobAtPoint {
 public:
  // Returns its row of runs.csv. There is no `run` if that has yet to be made.
  Cells add_run(const PlannedPoint& point, const PlannedRun& planned,
                const std::optional<StoredRun>& run) {
    const JobReport* job = job_in(run);
    const bool is_ok = job != nullptr && !job->error;
    std::string error = point.refusal.value_or("");
    if (run && !is_ok)
      error = (job != nullptr ? job->error : run->error).value_or("it has no such job");
    const char* failure = error.empty() ? "pending" : "failed";
    const std::string status = is_ok ? "ok" : failure;
    const std::uint64_t steps = is_ok ? job->iterations : 0;
    ++by_status_[status];
    summary.steps += steps;
    if (summary.error.empty()) summary.error = error;

    Cells row = start_of_row(summary);
    row.insert(row.end(), {{"seed", planned.seed}, {"status", status}, {"steps", steps}});
    for (const Measure& measure : all_measures) {
      const JsonScalar value = run && is_ok ? measure.of(*job, *run) : JsonScalar{};
      row.emplace_back(measure.column, value);
      std::vector<double>& samples = samples_[measure.column];
      if (const auto* real = std::get_if<double>(&value)) samples.push_back(*real);
      if (const auto* count = std::get_if<std::uint64_t>(&value))
        samples.push_back(static_cast<double>(*count));
    }
    row.insert(row.end(),
               {{"verified", job != nullptr ? job->verified : JsonScalar{}},
                {"payload", job != nullptr ? cell(job->payload) : ""},
                {"scenario", run ? ResultsFolder::scenario_file(planned.id).string() : ""},
                {"report", run ? ResultsFolder::report_file(planned.id).string() : ""},
                {"error", error}});
    return row;
  }

  PointSummary conclude() {
    summary.status = by_status_.size() == 1 ? by_status_.begin()->first : "incomplete";
    summary.seeds = by_status_["ok"];
    summary.pending = by_status_["pending"];
    for (const auto& [column, samples] : samples_) {
      MeasureSummary& measure = summary.measures[column];
      if (samples.empty()) continue;
      const auto [mean, margin] = Estimate::of(samples);
      measure.mean = mean;
      if (!margin) continue;
      measure.low = std::max(mean - *margin, 0.0);
      measure.high = column == "contribution" ? std::min(mean + *margin, 1.0) : mean + *margin;
    }
    return summary;
  }

  PointSummary summary;

 private:
  [[nodiscard]] const JobReport* job_in(const std::optional<StoredRun>& run) const {
    if (!run || !run->jobs) return nullptr;
    const auto found = std::ranges::find(*run->jobs, summary.job.value_or(JobId{}), &JobReport::id);
    return found != run->jobs->end() ? &*found : nullptr;
  }

  std::map<std::string, std::uint64_t> by_status_;
  std::map<std::string_view, std::vector<double>> samples_;
};

// The table's columns are those of its first row.
void add_row(std::string& csv, const Cells& row) {
  std::vector<std::string> columns;
  std::vector<std::string> texts;
  for (const auto& [column, value] : row) {
    const auto* real = std::get_if<double>(&value);
    columns.push_back(column);
    texts.push_back(real != nullptr ? fmt::format("{:.10g}", *real) : scalar_text(value, ""));
  }
  if (csv.empty()) csv = csv_row(columns);
  csv += csv_row(texts);
}

}  // namespace

NamedValues<JsonScalar> PointSummary::cells() const {
  Cells row = start_of_row(*this);
  row.insert(row.end(),
             {{"status", status}, {"seeds", seeds}, {"pending", pending}, {"steps", steps}});
  for (const Measure& measure : all_measures) {
    const std::string column{measure.column};
    const auto& [mean, low, high] = measures.at(column);
    row.insert(row.end(), {{column, or_null(mean)},
                           {column + "_low", or_null(low)},
                           {column + "_high", or_null(high)}});
  }
  row.emplace_back("error", error);
  return row;
}

std::vector<PointSummary> write_tables(const ResultsFolder& folder, const SweepDesign& design,
                                       std::span<const PlannedPoint> points) {
  std::string runs_csv;
  std::string summary_csv;
  std::vector<PointSummary> summaries;
  for (const PlannedPoint& point : points) {
    std::vector<JobAtPoint> jobs(std::max<std::size_t>(point.jobs.size(), 1));
    for (std::size_t j = 0; j < jobs.size(); ++j) {
      if (!point.jobs.empty()) jobs[j].summary.job = point.jobs[j];
      for (std::size_t i = 0; i < design.axes.size(); ++i)
        jobs[j].summary.values.emplace_back(design.axes[i].key, point.values[i]);
    }
    for (const PlannedRun& planned : point.runs) {
      const auto run = point.refusal ? std::nullopt : folder.report_of(planned.id);
      for (JobAtPoint& job : jobs) add_row(runs_csv, job.add_run(point, planned, run));
    }
    for (JobAtPoint& job : jobs)
      add_row(summary_csv, summaries.emplace_back(job.conclude()).cells());
  }
  folder.write("runs.csv", runs_csv);
  folder.write("summary.csv", summary_csv);
  return summaries;
}

}  // namespace triode
