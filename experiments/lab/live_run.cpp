#include "triode/experiments/lab/live_run.hpp"

#include "triode/experiments/apps/live_app.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/platform/files/temporary_folder.hpp"

namespace triode {
namespace {

constexpr Duration time_to_stop = std::chrono::seconds{60};

// Apps have deadlines and budgets of their own, so no wait for one to finish needs another.
class LiveRun : Pinned {
 public:
  LiveRun(const Scenario& scenario, const Roles& roles, const LabOptions& options)
      : scenario_{scenario},
        placed_{apps_of(scenario, root_addresses(scenario, roles), Venue::lab)},
        testbed_{scenario, roles, options, signals_},
        processes_{testbed_.switches()} {
    const MemoryFile file{scenario.to_toml(absolute_path)};
    ProcessCommand command{
        .arguments = {options.triode, "app", "--json", "--scenario=" + file.path()},
        .passes_on = &file.descriptor(),
        .input = &start_signal_.read_end};
    for (const Ipv4Address root : root_addresses(scenario, roles))
      command.arguments.push_back("--lab-root=" + to_string(root));
    command.arguments.emplace_back();
    for (const PlacedApp& app : placed_) {
      command.arguments.back() = fmt::format("--lab-app={}", apps_.size());
      command.inside = &testbed_.space_of(app.host);
      processes_.push_back(&apps_.emplace_back(app, command, signals_).process);
    }
  }

  ScenarioOutcome run() {
    const auto is_ready = [](const AppProcess& app) {
      return app.process.has_logged(LiveAppOptions::ready);
    };
    wait_for([&](const AppProcess& app) { return is_ready(app) || app.outcome; });
    if (std::ranges::all_of(apps_, is_ready)) begin();
    for (const AppProcess& app : apps_) app.process.send_signal(SIGTERM);
    std::vector<AppOutcome> outcomes;
    outcomes.reserve(apps_.size());
    for (AppProcess& app : apps_) outcomes.push_back(app.collect());

    ScenarioOutcome outcome = gather_outcomes(placed_, std::move(outcomes));
    outcome.is_live = true;
    outcome.origin = origin_;
    outcome.events_done = events_done_;
    outcome.switches = testbed_.stop();
    return outcome;
  }

 private:
  struct AppProcess {
    AppProcess(const PlacedApp& its_placed, const ProcessCommand& command,
               const SignalGuard& signals)
        : placed{its_placed}, process{command, signals} {}

    const AppOutcome& collect() {
      if (outcome) return *outcome;
      const Process::Ending ending = process.end(time_to_stop);
      const Json output = Json::parse(ending.output).value_or(Json{});
      if (output.find("measures")) return outcome.emplace(output.as<AppOutcome>());
      // An error of its own has named the app already.
      if (const auto error = output.as<FailureReport>().error) throw RunError{*error};
      return outcome.emplace(AppOutcome{.fault = ending.failure.value_or("it gave no report")});
    }

    const PlacedApp& placed;
    Process process;
    std::optional<AppOutcome> outcome;
  };

  void begin() {
    const auto is_background = [](const AppProcess& app) { return app.placed.is_background; };
    const bool has_foreground = !std::ranges::all_of(apps_, is_background);
    const auto is_done = [&](const AppProcess& app) {
      return app.outcome || (has_foreground && is_background(app));
    };
    const auto began = std::chrono::steady_clock::now();
    const auto end =
        has_foreground ? Process::Deadline::max() : began + scenario_.duration.value_or(Duration{});
    const auto is_over = [&] { return has_foreground && std::ranges::all_of(apps_, is_done); };
    origin_ = std::chrono::system_clock::now();
    for (const ScenarioEvent& event : scenario_.events) {
      // Those at time zero come before the apps' first packets.
      if (event.at > Duration{}) start_signal_.write_end = {};
      if (began + event.at > end || attend(is_over, began + event.at)) break;
      testbed_.apply(event);
      ++events_done_;
    }
    start_signal_.write_end = {};
    attend(is_over, end);
    wait_for(is_done);
    if (has_foreground && !scenario_.apps.empty())
      attend([] { return false; }, std::chrono::steady_clock::now() + time_to_arrive());
  }

  // For what an app sent just before it finished: the slowest link's delay and full queue, twice.
  [[nodiscard]] Duration time_to_arrive() const {
    using namespace std::chrono_literals;
    Duration longest{};
    for (const LinkSettings& link : scenario_.topology().cables()) {
      const std::uint64_t rate = link.rate.value_or(rate_range.max).bits_per_second;
      const std::chrono::microseconds queued{8'000'000 * link.queue.bytes / rate};
      longest = std::max(longest, link.delay + link.jitter + queued);
    }
    return std::min<Duration>(100ms + (2 * longest), 2s);
  }

  void wait_for(const std::function<bool(const AppProcess&)>& is_there) {
    attend([&] { return std::ranges::all_of(apps_, std::cref(is_there)); },
           Process::Deadline::max());
  }

  // It also returns at an app's fault. Returns false at the deadline.
  bool attend(const std::function<bool()>& is_done, Process::Deadline deadline) {
    const auto is_over = [&] {
      bool has_fault = false;
      for (AppProcess& app : apps_) has_fault |= app.process.has_ended() && app.collect().fault;
      return has_fault || testbed_.has_lost_a_switch() || is_done();
    };
    const bool is_early = Process::collect_output(processes_, signals_, is_over, deadline);
    if (!testbed_.has_lost_a_switch()) return is_early;
    testbed_.stop();  // which says why, if the switch failed
    throw RunError{"something stopped one of the lab's switches"};
  }

  const Scenario& scenario_;
  std::vector<PlacedApp> placed_;
  SignalGuard signals_;
  Testbed testbed_;
  Pipe start_signal_;
  std::deque<AppProcess> apps_;
  std::vector<Process*> processes_;
  Time origin_;
  std::size_t events_done_ = 0;
};

}  // namespace

ScenarioReport run_in_lab(const Scenario& scenario, const Roles& roles, LabOptions options) {
  require_fit_for_lab(scenario);
  scenario.require_an_end();
  options.is_one_run = true;
  gain_network_privilege();
  std::optional<TemporaryFolder> sockets;
  if (!scenario.events.empty()) options.sockets = sockets.emplace().path();
  return ScenarioReport::of(scenario, roles, LiveRun{scenario, roles, options}.run());
}

}  // namespace triode
