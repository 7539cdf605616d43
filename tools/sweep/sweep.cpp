#include "triode/tools/sweep/sweep.hpp"

#include <fmt/format.h>

#include <list>
#include <nlohmann/json.hpp>
#include <set>

#include "triode/emu_core/files/lock_file.hpp"
#include "triode/tools/lab/process.hpp"
#include "triode/tools/plan/planned.hpp"
#include "triode/tools/scenario/limits.hpp"
#include "triode/tools/sweep/result_tables.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

class Sweep : Pinned {
 public:
  explicit Sweep(const SweepPlan& plan) : plan_{plan}, folder_{plan.folder} {
    const Settings file = Scenario::settings_in(plan.scenario, plan.overrides);
    first_seed_ = file.count("seed", {0, largest_seed}).value_or(1);
    for (Point& values : plan.design.points()) plan_point(file, std::move(values));
    if (std::ranges::all_of(points_,
                            [](const PlannedPoint& point) { return point.refusal.has_value(); })) {
      throw InputError{points_.front().refusal.value_or("")};
    }
    for (const PlannedPoint& point : points_) {
      if (point.refusal) warnings_.insert("some points cannot run: " + *point.refusal);
    }
    for (const std::string& warning : warnings_) log_warning(warning);
  }

  Report run() {
    folder_.create();
    if (std::filesystem::exists(folder_.path() / "sweep.json")) {
      log_note("the folder has an earlier sweep; its runs stay, and its tables will be replaced");
    }
    const std::size_t own_runs = to_do_.size();
    std::erase_if(to_do_, [&](const Task& task) {
      const Report earlier = folder_.report_of(task.id);
      return !earlier.is_null() && !earlier.contains("error");
    });
    const std::size_t kept = own_runs - to_do_.size();
    if (kept > 0) log_note(fmt::format("{} of {} runs are there already", kept, own_runs));
    try {
      make_runs(kept, own_runs);
    } catch (const Interrupted&) {
      log_note("the runs that had ended are kept; the same command goes on from there");
      throw;
    }
    Report report = conclude();
    report.update({{"made", own_runs - kept}, {"kept", kept}});
    return report;
  }

 private:
  struct Task {
    std::string id;
    std::string scenario;
  };

  struct Running {
    Running(std::string its_id, const Command& command, const Interruptions& interruptions)
        : id{std::move(its_id)}, process{command, interruptions} {}

    std::string id;
    Process process;
  };

  void plan_point(const Settings& file, Point values) {
    PlannedPoint& point = points_.emplace_back(PlannedPoint{.values = std::move(values)});
    for (std::size_t i = 0; i < plan_.design.seeds; ++i)
      point.runs.push_back({first_seed_ + i, ""});
    try {
      Scenario scenario =
          Scenario::read(file.with(plan_.design.overrides_for(point.values), "--vary "));
      scenario.require_a_job("for requests, run `triode sim` with --set");
      require_fit_for_simulation(scenario, stand_in_roles_for(scenario));
      warnings_.insert(scenario.warnings.begin(), scenario.warnings.end());
      for (const ScenarioJob& job : scenario.jobs) point.jobs.push_back(job.id().value());
      for (PlannedRun& run : point.runs) {
        scenario.seed = run.seed;
        std::string text = scenario.to_toml(std::bind_front(&ResultsFolder::adopt, &folder_));
        run.id = ResultsFolder::id_of(text);
        if (plan_.shard.has(runs_planned_++)) to_do_.push_back({run.id, std::move(text)});
      }
    } catch (const InputError& error) {
      point.refusal = error.what();
    }
  }

  void make_runs(std::size_t done, std::size_t runs) {
    const Interruptions interruptions;
    std::list<Running> running;
    const auto has_ended = [](const Running& each) { return each.process.has_ended(); };
    while (!to_do_.empty() || !running.empty()) {
      for (; !to_do_.empty() && running.size() < plan_.processes; to_do_.pop_front()) {
        const Task& task = to_do_.front();
        const auto file = ResultsFolder::scenario_file(task.id);
        folder_.write(file, task.scenario);
        running.emplace_back(
            task.id, Command{{plan_.triode, "sim", "--json", absolute_path(folder_.path() / file)}},
            interruptions);
      }
      std::vector<Process*> processes;
      for (Running& each : running) processes.push_back(&each.process);
      Process::attend(
          processes, interruptions, [&] { return std::ranges::any_of(running, has_ended); },
          std::chrono::steady_clock::now() + 1s);
      for (Running& each : running) {
        if (has_ended(each)) store(each);
      }
      done += running.remove_if(has_ended);
      if (plan_.on_progress) plan_.on_progress(done, runs);
    }
  }

  void store(Running& run) const {
    const Process::Ending ending = run.process.end(Duration{});
    Report report = Report::parse(ending.output, nullptr, false);
    if (!report.is_object()) {
      report = new_report();
      report["error"] = ending.failure.value_or("the run gave no report");
    }
    folder_.write(ResultsFolder::report_file(run.id), to_json_text(report) + '\n');
  }

  // Under the lock, the last shard to end sees every run, and writes last.
  [[nodiscard]] Report conclude() const {
    const LockFile lock{folder_.lock_file()};
    lock.lock();
    Report varied = Report::array();
    for (const Axis& axis : plan_.design.axes)
      varied.push_back({{"key", axis.key}, {"values", axis.values}});
    Report report{{"version", results_version},  {"triode", triode_version()},
                  {"sources", triode_sources()}, {"scenario", plan_.scenario.filename().string()},
                  {"set", plan_.overrides},      {"varied", varied},
                  {"first_seed", first_seed_},   {"seeds", plan_.design.seeds}};
    Report points = write_tables(folder_, plan_.design, points_);
    folder_.write("sweep.json", to_json_text(report, 2) + '\n');

    const auto total = [&](const char* column) {
      std::size_t sum = 0;
      for (const Report& row : points) sum += row.at(column).get<std::size_t>();
      return sum;
    };
    if (total("seeds") + total("pending") == 0) report["error"] = points.front().at("error");
    report.update({{"folder", folder_.path().string()},
                   {"pending", total("pending")},
                   {"points", std::move(points)}});
    return report;
  }

  const SweepPlan& plan_;
  ResultsFolder folder_;
  std::uint64_t first_seed_ = 1;
  std::vector<PlannedPoint> points_;
  std::size_t runs_planned_ = 0;
  std::list<Task> to_do_;
  std::set<std::string> warnings_;
};

}  // namespace

Report sweep(const SweepPlan& plan) { return Sweep{plan}.run(); }

}  // namespace triode
