#include "triode/experiments/sweep/sweep.hpp"

#include <list>

#include "triode/experiments/plans/scenario_plan.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/sim/grain.hpp"
#include "triode/experiments/sweep/plot.hpp"
#include "triode/platform/files/lock_file.hpp"
#include "triode/platform/system/installation.hpp"
#include "triode/platform/system/process.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

class Sweep : Pinned {
 public:
  explicit Sweep(const SweepOptions& options) : options_{options}, folder_{options.folder} {
    const Settings file = Scenario::settings_in(options.scenario, options.overrides);
    first_seed_ = file.count("seed", {0, max_seed}).value_or(1);
    for (Point& values : options.design.points()) plan_point(file, std::move(values));
    if (std::ranges::all_of(points_,
                            [](const PlannedPoint& point) { return point.refusal.has_value(); })) {
      throw InputError{points_.front().refusal.value_or("")};
    }
    for (const PlannedPoint& point : points_) {
      if (point.refusal) warnings_.insert("some points cannot run: " + *point.refusal);
    }
    for (const std::string& warning : warnings_) log_warning(warning);
  }

  SweepReport run() {
    folder_.create();
    if (std::filesystem::exists(folder_.path() / "sweep.json")) {
      log_note("the folder has an earlier sweep; its runs stay, and its tables will be replaced");
    }
    const std::size_t own_runs = to_do_.size();
    std::erase_if(to_do_, [&](const Task& task) {
      const auto earlier = folder_.report_of(task.id);
      return earlier && !earlier->error;
    });
    const std::size_t kept = own_runs - to_do_.size();
    if (kept > 0) log_note(fmt::format("{} of {} runs are there already", kept, own_runs));
    if (const auto cost = cost_at_grain_1_ * to_do_.size() / runs_planned_; cost >= 1min) {
      log_note(
          fmt::format("this may take some {:.0f} minutes of processor time; --set grain=auto is "
                      "often tens of times quicker",
                      cost / 1min));
    }
    try {
      make_runs(kept, own_runs);
    } catch (const Interrupted&) {
      log_note("the runs that had ended are kept; the same command goes on from there");
      throw;
    }
    SweepReport report = conclude();
    report.made = own_runs - kept;
    report.kept = kept;
    if (options_.figure &&
        std::ranges::any_of(report.points, [](const auto& row) { return row.seeds > 0; }))
      report.files = plot({.results = options_.folder, .output = options_.figure}).files;
    return report;
  }

 private:
  struct Task {
    std::string id;
    std::string scenario;
  };

  struct Running {
    Running(std::string its_id, const ProcessCommand& command, const SignalGuard& signals)
        : id{std::move(its_id)}, process{command, signals} {}

    std::string id;
    Process process;
  };

  void plan_point(const Settings& file, Point values) {
    PlannedPoint& point = points_.emplace_back(PlannedPoint{.values = std::move(values)});
    for (std::size_t i = 0; i < options_.design.seeds; ++i)
      point.runs.push_back({first_seed_ + i, ""});
    try {
      Scenario scenario =
          Scenario::read(file.with(options_.design.overrides_for(point.values), "--vary "));
      if (scenario.apps.empty() && scenario.host_jobs.empty() && !scenario.duration)
        scenario.require_a_job("or an [[app]]. For requests, run `triode sim` with --set");
      // Only the real roles say which grain is safe.
      const auto coarse = CoarseScenario::of(
          scenario, scenario.grain == 1U ? stand_in_roles_for(scenario) : roles_for(scenario));
      require_fit_for_simulation(coarse.scenario, coarse.roles);
      if (scenario.grain == 1U) cost_at_grain_1_ += coarse.cost() * point.runs.size();
      warnings_.insert(scenario.warnings.begin(), scenario.warnings.end());
      for (const ScenarioJob& job : scenario.all_jobs()) point.jobs.push_back(job.id());
      for (PlannedRun& run : point.runs) {
        scenario.seed = run.seed;
        std::string text = scenario.to_toml(std::bind_front(&ResultsFolder::adopt, &folder_));
        run.id = ResultsFolder::id_of(text);
        if (options_.shard.has(runs_planned_++)) to_do_.push_back({run.id, std::move(text)});
      }
    } catch (const InputError& error) {
      point.refusal = error.what();
    }
  }

  void make_runs(std::size_t done, std::size_t runs) {
    const SignalGuard signals;
    std::list<Running> running;
    const auto has_ended = [](const Running& each) { return each.process.has_ended(); };
    while (!to_do_.empty() || !running.empty()) {
      for (; !to_do_.empty() && running.size() < options_.processes; to_do_.pop_front()) {
        const Task& task = to_do_.front();
        const auto file = ResultsFolder::scenario_file(task.id);
        folder_.write(file, task.scenario);
        running.emplace_back(task.id,
                             ProcessCommand{{options_.triode, "sim", "--json",
                                             absolute_path(folder_.path() / file)}},
                             signals);
      }
      std::vector<Process*> processes;
      for (Running& each : running) processes.push_back(&each.process);
      Process::collect_output(
          processes, signals, [&] { return std::ranges::any_of(running, has_ended); },
          std::chrono::steady_clock::now() + 1s);
      for (Running& each : running) {
        if (has_ended(each)) store(each);
      }
      done += running.remove_if(has_ended);
      if (options_.on_progress) options_.on_progress(done, runs);
    }
  }

  void store(Running& run) const {
    const Process::Ending ending = run.process.end(Duration{});
    const FailureReport failure{ending.failure.value_or("the run gave no report")};
    const Json report = Json::parse(ending.output).value_or(report_json(failure));
    folder_.write(ResultsFolder::report_file(run.id), report.text() + '\n');
  }

  // Under the lock, the last shard to end sees every run, and writes last.
  [[nodiscard]] SweepReport conclude() const {
    const LockFile lock{folder_.lock_file()};
    lock.lock();
    const SweepDescription description{.triode = triode_version(),
                                       .sources = triode_sources(),
                                       .scenario = options_.scenario.filename(),
                                       .set = options_.overrides,
                                       .varied = options_.design.axes,
                                       .first_seed = first_seed_,
                                       .seeds = options_.design.seeds};
    SweepReport report{.description = description,
                       .folder = folder_.path(),
                       .points = write_tables(folder_, options_.design, points_)};
    folder_.write("sweep.json", to_json_text(description, 2) + '\n');
    std::uint64_t made = 0;
    std::size_t failed = 0;
    for (const PointSummary& row : report.points) {
      made += row.seeds;
      report.pending += row.pending;
      if (!row.error.empty()) ++failed;
    }
    if (made + report.pending == 0) {
      report.error = report.points.front().error;
    } else if (failed > 0) {
      report.error = fmt::format("runs failed in {} of the {} rows; see the column `error`", failed,
                                 report.points.size());
    }
    return report;
  }

  const SweepOptions& options_;
  ResultsFolder folder_;
  std::uint64_t first_seed_ = 1;
  std::vector<PlannedPoint> points_;
  std::size_t runs_planned_ = 0;
  std::list<Task> to_do_;
  std::set<std::string> warnings_;
  std::chrono::duration<double> cost_at_grain_1_{};
};

}  // namespace

SweepReport sweep(const SweepOptions& options) { return Sweep{options}.run(); }

}  // namespace triode
