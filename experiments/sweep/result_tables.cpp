#include "triode/experiments/sweep/result_tables.hpp"

#include <iterator>

#include "triode/experiments/sweep/interval.hpp"
#include "triode/experiments/sweep/own_measures.hpp"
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
  bool needs_job = true;
};

constexpr auto all_measures = std::to_array<Measure>({
    {"iteration_ms",
     [](auto& job, auto&) { return or_null(job.iteration_ms, &TimeSummary::mean); }},
    {"contribution", [](auto& job, auto&) { return or_null(job.contribution); }},
    {"full_batch_ms", [](auto& job, auto&) { return or_null(job.full_batch_ms); }},
    {"exposed_ms", [](auto& job, auto&) { return or_null(job.exposed_ms); }},
    {"iteration_p50_ms",
     [](auto& job, auto&) { return or_null(job.iteration_ms, &TimeSummary::p50); }},
    {"iteration_p99_ms",
     [](auto& job, auto&) { return or_null(job.iteration_ms, &TimeSummary::p99); }},
    {"detection_ms",
     [](auto& job, auto&) { return or_null(job.detection_ms, &DetectionReport::mean); }},
    {"degraded_blocks", [](auto& job, auto&) { return JsonScalar{job.degraded_blocks}; }},
    {"network_bytes", [](auto&, auto& run) { return or_null(run.network_bytes); }, false},
});

Cells start_of_row(const PointSummary& point) {
  Cells row{
      {"version", results_version}, {"triode", triode_version()}, {"sources", triode_sources()}};
  std::ranges::copy_if(point.values, std::back_inserter(row),
                       [](const auto& axis) { return axis.first != "version"; });
  row.emplace_back("job", point.job ? JsonScalar{std::uint64_t{point.job->value()}} : JsonScalar{});
  return row;
}

// A run's row of runs.csv, but for the user's own measures, whose columns are known only at the
// end.
struct RunRow {
  Cells before, after;
  UserMeasures own;
};

// Gathers the runs at one point, for one job if it has any.
class RowsOfPoint {
 public:
  // There is no `run` if that has yet to be made.
  void add_run(const PlannedPoint& point, const PlannedRun& planned,
               const std::optional<StoredRun>& run) {
    const JobReport* job = job_in(run);
    const std::string error = point.refusal.value_or(run ? error_in(*run, job) : "");
    const bool is_ok = run && error.empty();
    const char* failure = error.empty() ? "pending" : "failed";
    const std::string status = is_ok ? "ok" : failure;
    const std::uint64_t steps = is_ok && job != nullptr ? job->iterations : 0;
    ++by_status_[status];
    summary.steps += steps;
    if (summary.error.empty()) summary.error = error;

    RunRow& row = rows.emplace_back(RunRow{.before = start_of_row(summary)});
    row.before.insert(row.before.end(),
                      {{"seed", planned.seed}, {"status", status}, {"steps", steps}});
    for (const Measure& measure : all_measures) {
      const bool has_value = run && is_ok && (job != nullptr || !measure.needs_job);
      add_cell(row, measure.column,
               has_value ? measure.of(job != nullptr ? *job : JobReport{}, *run) : JsonScalar{});
    }
    if (run && is_ok) row.own = UserMeasures::of(*run, job);
    row.after = {{"verified", job != nullptr ? job->verified : JsonScalar{}},
                 {"payload", job != nullptr ? cell(job->payload) : ""},
                 {"grain", run ? or_null(run->grain) : JsonScalar{}},
                 {"scenario", run ? ResultsFolder::scenario_file(planned.id).string() : ""},
                 {"report", run ? ResultsFolder::report_file(planned.id).string() : ""},
                 {"error", error}};
  }

  // `all` has the columns of the whole sweep.
  void add_own_measures(const UserMeasures& all) {
    for (const auto& [column, any_value] : all.by_column) {
      summary.own_columns.push_back(column);
      const auto owner = all.owner_of_count.find(column);
      for (RunRow& row : rows) {
        if (owner != all.owner_of_count.end() && row.own.owners.contains(owner->second))
          row.own.by_column.try_emplace(column, std::uint64_t{0});
        add_cell(row, column, row.own.by_column[column]);
      }
    }
  }

  PointSummary conclude() {
    summary.status = by_status_.size() == 1 ? by_status_.begin()->first : "incomplete";
    summary.seeds = by_status_["ok"];
    summary.pending = by_status_["pending"];
    for (const auto& [column, samples] : samples_) {
      MeasureSummary& measure = summary.measures[column];
      // The mean of only those seeds that finished in time would be too short.
      const bool is_cut_off = column.ends_with(".finished_ms") && samples.size() < summary.seeds;
      if (samples.empty() || is_cut_off) continue;
      const auto [mean, margin] = ConfidenceInterval::of(samples);
      measure.mean = mean;
      if (!margin) continue;
      // A user's own measure may be one that can be negative.
      const bool is_own = std::ranges::count(summary.own_columns, column) > 0;
      measure.low = is_own ? mean - *margin : std::max(mean - *margin, 0.0);
      measure.high = column == "contribution" ? std::min(mean + *margin, 1.0) : mean + *margin;
    }
    return summary;
  }

  PointSummary summary;
  std::vector<RunRow> rows;

 private:
  void add_cell(RunRow& row, std::string_view column, const JsonScalar& value) {
    row.before.emplace_back(column, value);
    std::vector<double>& samples = samples_[std::string{column}];
    if (const auto* real = std::get_if<double>(&value)) samples.push_back(*real);
    if (const auto* count = std::get_if<std::uint64_t>(&value))
      samples.push_back(static_cast<double>(*count));
  }

  [[nodiscard]] const JobReport* job_in(const std::optional<StoredRun>& run) const {
    if (!run || !run->jobs || !summary.job) return nullptr;
    const auto found = std::ranges::find(*run->jobs, *summary.job, &JobReport::id);
    return found != run->jobs->end() ? &*found : nullptr;
  }

  // One job's failure leaves another's row alone. Any other failure is every row's.
  [[nodiscard]] std::string error_in(const StoredRun& run, const JobReport* job) const {
    if (job == nullptr) return run.error.value_or(summary.job ? "it has no such job" : "");
    const auto is_its_error = [&](const JobReport& each) {
      return each.error.value_or("") == run.error.value_or("");
    };
    const bool is_a_jobs = run.jobs && std::ranges::any_of(*run.jobs, is_its_error);
    return (run.error && !is_a_jobs ? run.error : job->error).value_or("");
  }

  std::map<std::string, std::uint64_t> by_status_;
  std::map<std::string, std::vector<double>> samples_;
};

UserMeasures columns_in(std::span<const RowsOfPoint> groups) {
  UserMeasures all;
  for (const RowsOfPoint& group : groups) {
    for (const RunRow& row : group.rows) {
      all.by_column.insert(row.own.by_column.begin(), row.own.by_column.end());
      all.owner_of_count.insert(row.own.owner_of_count.begin(), row.own.owner_of_count.end());
    }
  }
  for (const auto& [column, value] : all.by_column) {
    for (const char* bound : {"_low", "_high"}) {
      if (!all.by_column.contains(column + bound)) continue;
      throw InputError{
          fmt::format("rename the measure {0}{1}, as the interval of {0} has a column "
                      "of that name",
                      column, bound)};
    }
  }
  return all;
}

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
  std::vector<std::string> columns = own_columns;
  std::ranges::transform(all_measures, std::inserter(columns, columns.begin()),
                         [](const Measure& measure) { return std::string{measure.column}; });
  for (const std::string& column : columns) {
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
  std::vector<RowsOfPoint> groups;
  for (const PlannedPoint& point : points) {
    groups.resize(groups.size() + std::max<std::size_t>(point.jobs.size(), 1));
    const auto jobs = std::span{groups}.last(std::max<std::size_t>(point.jobs.size(), 1));
    for (std::size_t j = 0; j < jobs.size(); ++j) {
      if (!point.jobs.empty()) jobs[j].summary.job = point.jobs[j];
      for (std::size_t i = 0; i < design.axes.size(); ++i)
        jobs[j].summary.values.emplace_back(design.axes[i].key, point.values[i]);
    }
    for (const PlannedRun& planned : point.runs) {
      const auto run = point.refusal ? std::nullopt : folder.report_of(planned.id);
      for (RowsOfPoint& job : jobs) job.add_run(point, planned, run);
    }
  }

  const UserMeasures columns = columns_in(groups);
  std::string summary_csv;
  std::vector<PointSummary> summaries;
  for (RowsOfPoint& group : groups) {
    group.add_own_measures(columns);
    add_row(summary_csv, summaries.emplace_back(group.conclude()).cells());
  }
  // Point by point, seed by seed, and job by job.
  std::string runs_csv;
  for (std::span<RowsOfPoint> rest = groups; const PlannedPoint& point : points) {
    const auto jobs = rest.first(std::max<std::size_t>(point.jobs.size(), 1));
    rest = rest.subspan(jobs.size());
    for (std::size_t run = 0; run < point.runs.size(); ++run) {
      for (RowsOfPoint& job : jobs) {
        auto& [before, after, own] = job.rows[run];
        before.insert(before.end(), after.begin(), after.end());
        add_row(runs_csv, before);
      }
    }
  }
  folder.write("runs.csv", runs_csv);
  folder.write("summary.csv", summary_csv);
  return summaries;
}

}  // namespace triode
