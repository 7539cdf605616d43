#include "triode/experiments/lab/live_run.hpp"

#include "triode/experiments/lab/udp_traffic.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/workload/training_report.hpp"

namespace triode {
namespace {

using std::chrono::steady_clock;

// Workers have deadlines of their own, so no wait here needs one.
class LiveRun : Pinned {
 public:
  LiveRun(const Scenario& scenario, const Roles& roles, const LabOptions& options)
      : scenario_{scenario},
        testbed_{scenario, roles, options, signals_},
        processes_{testbed_.switches()} {
    const MemoryFile file{scenario.to_toml(absolute_path)};
    for (const ScenarioJob& job : scenario.jobs) {
      const Ipv4Address root = scenario.topology().address(roles.at(job.id()).root()).ip;
      for (std::size_t rank = 0; rank < job.workers(); ++rank) {
        const Command command{
            .arguments = {options.triode, "worker", "--json", "--in-lab",
                          "--scenario=" + file.path(), "--root=" + to_string(root),
                          fmt::format("--job={}", job.id().value()),
                          fmt::format("--rank={}", rank)},
            .inside = &testbed_.space_of(job.hosts[rank]),
            .passes_on = &file.descriptor(),
            .input = &start_signal_.read_end};
        processes_.push_back(&workers_.emplace_back(job, Rank{rank}, command, signals_).process);
      }
    }
  }

  ScenarioOutcome run() {
    wait_for([](const Process& each) { return each.has_logged("joined") || each.has_ended(); });
    start_signal_.write_end = {};
    const auto start = steady_clock::now();
    UdpTraffic traffic{scenario_, testbed_};
    for (const auto& [after, worker] : crashes()) {
      wait_for(&Process::has_ended, start + after);
      worker->has_crashed = !worker->process.has_ended();
      worker->process.send_signal(SIGKILL);
    }
    wait_for(&Process::has_ended);

    ScenarioOutcome outcome{
        .is_live = true, .traffic = traffic.stop(), .switches = testbed_.stop()};
    for (LiveWorker& worker : workers_) collect(worker, outcome.jobs[worker.job.id()]);
    return outcome;
  }

 private:
  struct LiveWorker {
    LiveWorker(const ScenarioJob& its_job, Rank its_rank, const Command& command,
               const SignalGuard& signals)
        : job{its_job}, rank{its_rank}, process{command, signals} {}

    const ScenarioJob& job;
    Rank rank;
    Process process;
    bool has_crashed = false;
  };

  std::multimap<Duration, LiveWorker*> crashes() {
    std::multimap<Duration, LiveWorker*> by_time;
    for (LiveWorker& worker : workers_) {
      const auto after = worker.job.workload.schedule.crash_of(worker.rank);
      if (after) by_time.emplace(worker.job.start + *after, &worker);
    }
    return by_time;
  }

  void wait_for(const std::function<bool(const Process&)>& is_there,
                Process::Deadline deadline = Process::Deadline::max()) {
    const auto all_are_there = [&] {
      return testbed_.has_lost_a_switch() ||
             std::ranges::all_of(workers_, std::cref(is_there), &LiveWorker::process);
    };
    Process::collect_output(processes_, signals_, all_are_there, deadline);
    if (!testbed_.has_lost_a_switch()) return;
    testbed_.stop();  // which says why, if the switch failed
    throw RunError{"something stopped one of the lab's switches"};
  }

  static void collect(LiveWorker& worker, JobOutcome& job) {
    RankOutcome& outcome = job.ranks.emplace_back();
    const Process::Ending ending = worker.process.end(Duration{});
    if (worker.has_crashed) return;
    const Json output = Json::parse(ending.output).value_or(Json{});
    if (output.find("record")) {
      auto report = output.as<TrainingReport>();
      outcome.record = std::move(report.record);
      job.window = report.window;
    } else {
      outcome.failure =
          output.as<FailureReport>().error.value_or(ending.failure.value_or("it gave no report"));
    }
  }

  const Scenario& scenario_;
  SignalGuard signals_;
  Testbed testbed_;
  Pipe start_signal_;
  std::deque<LiveWorker> workers_;  // job by job, and rank by rank
  std::vector<Process*> processes_;
};

}  // namespace

ScenarioReport run_in_lab(const Scenario& scenario, const Roles& roles, const LabOptions& options) {
  require_fit_for_lab(scenario);
  scenario.require_a_job("for a model, use `triode lab up` and `triode infer --server`");
  gain_network_privilege();
  return ScenarioReport::of(scenario, roles, LiveRun{scenario, roles, options}.run());
}

}  // namespace triode
