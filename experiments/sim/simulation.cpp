#include "triode/experiments/sim/simulation.hpp"

#include "triode/experiments/apps/placed_apps.hpp"
#include "triode/experiments/apps/try_out.hpp"
#include "triode/experiments/apps/user_code_guard.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/sim/grain.hpp"
#include "triode/experiments/sim/virtual_fabric.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

class Simulation : Pinned {
 public:
  Simulation(const Scenario& scenario, const Roles& roles, const SimulationOptions& options)
      : scenario_{scenario},
        options_{options},
        placed_{apps_of(scenario, root_addresses(scenario, roles), Venue::simulation)},
        fabric_{clock_, frames_, scenario, roles, options} {
    for (const PlacedApp& app : placed_)
      apps_.emplace_back(app, clock_, sockets_.emplace_back(fabric_.host(app.host)));
    for (const auto& [id, program] : scenario.programs) {
      if (!program.file || !fabric_.nodes().contains(id)) continue;
      fabric_.nodes().at(id).core().on_fault([this, node = id](const std::string& cause) {
        if (!fault_) fault_ = fmt::format("{}: {}", code_on(node), cause);
      });
    }
  }

  ScenarioOutcome run() {
    try_out_user_code(scenario_, options_.on_fatal);
    std::optional<UserCodeGuard> guard;
    if (scenario_.has_user_code() && options_.on_fatal) {
      guard.emplace(UserCodeGuard::Handlers{.activity = [this] { return clock_.alarms_rung(); },
                                            .culprit = [this] { return culprit(); },
                                            .on_fatal = options_.on_fatal});
    }
    fabric_.start();
    for (RunningApp& app : apps_) app.load();
    // All start together, so that joining a job is no part of any time.
    run_while([](const RunningApp& app) { return !app.runner.is_ready(); });
    if (std::ranges::all_of(apps_, &AppRunner::is_ready, &RunningApp::runner) && !has_fault()) {
      clock_.run_for(settling_time());
      begin();
    }
    return outcome();
  }

 private:
  // Long enough for the partials' and copiers' subscriptions to reach their roots.
  [[nodiscard]] Duration settling_time() const {
    Duration longest{};
    for (const LinkSettings& link : scenario_.topology().cables()) {
      longest = std::max(longest, link.delay);
    }
    return 10ms + (max_relays * longest);
  }

  void begin() {
    origin_ = clock_.now();
    end_ = origin_ + scenario_.duration.value_or(max_simulated);
    apply_due_events();
    for (RunningApp& app : apps_) app.runner.begin();
    const auto is_awaited = [](const RunningApp& app) { return !app.placed.is_background; };
    if (std::ranges::any_of(apps_, is_awaited)) {
      run_while(is_awaited);
      if (!scenario_.apps.empty()) let_frames_arrive();
    } else {
      while (clock_.now() < end_ && !has_fault()) run_a_little();
    }
    if (clock_.now() < end_ || scenario_.duration || fault_) return;
    const auto last = std::ranges::find_if(
        apps_, [&](const RunningApp& app) { return is_awaited(app) && !app.runner.has_ended(); });
    if (last != apps_.end()) {
      fault_ = last->placed.blame(
          "it had not finished after 30 days of virtual time; give the scenario a `duration`");
    }
  }

  void apply_due_events() {
    for (; events_done_ < scenario_.events.size(); ++events_done_) {
      const ScenarioEvent& event = scenario_.events[events_done_];
      if (origin_ + event.at > clock_.now()) {
        next_event_.set(origin_ + event.at);
        return;
      }
      if (!event.change) {
        fabric_.nodes().at(event.restarts).restart();
        continue;
      }
      for (const auto& [node, port] : event.change->ports)
        fabric_.nodes().at(node).set_port(port, event.change->settings);
    }
  }

  void run_while(bool (*is_awaited)(const RunningApp&)) {
    const auto is_busy = [&](const RunningApp& app) {
      return is_awaited(app) && !app.runner.has_ended();
    };
    while (clock_.now() < end_ && std::ranges::any_of(apps_, is_busy) && !has_fault())
      run_a_little();
  }

  // What an app sent just before it finished is still on its way. Background apps may never stop
  // sending, so this waits for each hop in turn, and not for silence.
  void let_frames_arrive() {
    for (std::size_t hop = 0; hop < scenario_.max_hops() && !has_fault(); ++hop) {
      const auto last = fabric_.last_arrival();
      if (!last) return;
      clock_.run_until(std::min(*last + time_in_a_switch, end_));
    }
  }

  void run_a_little() {
    clock_.run_until(std::min(clock_.next_alarm().value_or(end_) + 1ms, end_));
    if (!options_.on_progress) return;
    // Asking every app is dear, if they are many and little happens.
    const auto now = std::chrono::steady_clock::now();
    if (now < next_progress_) return;
    next_progress_ = now + 50ms;
    options_.on_progress(share_done());
  }

  [[nodiscard]] bool has_fault() const {
    return fault_ || std::ranges::any_of(apps_, [](const RunningApp& app) {
             return app.runner.fault().has_value();
           });
  }

  std::optional<double> share_done() {
    std::optional<double> share;
    for (RunningApp& app : apps_) {
      if (app.placed.is_background) continue;
      if (const auto own = app.runner.progress()) share = std::min(share.value_or(1), *own);
    }
    if (!scenario_.duration || origin_ == Time{}) return share;
    return std::max(share.value_or(0),
                    std::chrono::duration<double>{clock_.now() - origin_} / *scenario_.duration);
  }

  [[nodiscard]] std::string code_on(NodeId id) {
    const ProgramInstance& program = fabric_.nodes().at(id).program();
    return fmt::format("the program '{}'{} on {}", program.name(), program.user_code(),
                       scenario_.topology().name(id));
  }

  std::optional<std::string> culprit() {
    for (const RunningApp& app : apps_) {
      if (auto description = app.culprit()) return description;
    }
    for (const auto& [id, node] : fabric_.nodes()) {
      if (node.config().program.user_code.empty()) continue;
      if (const auto work = node.core().current_work())
        return fmt::format("{}, {}", code_on(id), *work);
    }
    return std::nullopt;
  }

  ScenarioOutcome outcome() {
    std::vector<AppOutcome> of_apps;
    of_apps.reserve(apps_.size());
    for (RunningApp& app : apps_) of_apps.push_back(app.stop());
    ScenarioOutcome outcome = gather_outcomes(placed_, std::move(of_apps));
    if (fault_) outcome.fault = fault_;
    outcome.origin = origin_;
    outcome.events_done = events_done_;
    for (const photonics::EmulatedSite& site : fabric_.sites()) {
      outcome.sites.push_back({site.operations_done(), site.queue_drops()});
    }
    for (auto& [id, node] : fabric_.nodes()) {
      node.stop();
      outcome.switches[id] = SwitchReport::of(node);
    }
    for (const auto& [id, host] : fabric_.hosts()) {
      for (const auto& [flaw, count] : host.dropped().by_reason()) {
        outcome.warnings.push_back(fmt::format("the host {} dropped {} datagrams as {}",
                                               scenario_.topology().name(id), count, flaw));
      }
    }
    fabric_.commit_files();
    return outcome;
  }

  static constexpr Duration time_in_a_switch = 100us;
  static constexpr Duration max_simulated = std::chrono::days{30};

  const Scenario& scenario_;
  const SimulationOptions& options_;
  std::vector<PlacedApp> placed_;
  FramePool frames_;
  VirtualClock clock_;
  VirtualFabric fabric_;
  std::deque<SimulatedHost::Socket> sockets_;
  std::deque<RunningApp> apps_;
  std::optional<std::string> fault_;
  std::size_t events_done_ = 0;
  Alarm next_event_{clock_, [this] { apply_due_events(); }};
  Time origin_;
  Time end_ = Time{} + max_simulated;
  std::chrono::steady_clock::time_point next_progress_;
};

std::optional<std::string> flag_that_needs_packets(const SimulationOptions& options) {
  if (options.timing == Timing::chip) return "--timing chip";
  if (options.capture || options.trace) return options.capture ? "--capture" : "--trace";
  return std::nullopt;
}

ScenarioOutcome run_coarse(const CoarseScenario& coarse, const SimulationOptions& options) {
  require_fit_for_simulation(coarse.scenario, coarse.roles);
  if (const auto advice = coarse.advice(); advice && options.on_progress) log_note(*advice);
  ScenarioOutcome outcome = Simulation{coarse.scenario, coarse.roles, options}.run();
  coarse.restore_counts(outcome);
  return outcome;
}

}  // namespace

ScenarioReport simulate(const Scenario& scenario, const Roles& roles,
                        const SimulationOptions& options) {
  const auto coarse = CoarseScenario::of(scenario, roles, flag_that_needs_packets(options));
  ScenarioReport report = ScenarioReport::of(scenario, roles, run_coarse(coarse, options));
  if (coarse.grain > coarse.safe_grain) {
    report.warnings.push_back(
        fmt::format("a grain of {} may distort these results; the largest that is safe here is {}",
                    coarse.grain, coarse.safe_grain));
  }
  // Whether queues overflow is known only afterwards, and recovery from loss does not scale.
  if (!scenario.grain && coarse.grain > 1 && report.queue_drops > 0) {
    if (options.on_progress) log_note("queues overflowed, so the run starts again at a grain of 1");
    return ScenarioReport::of(scenario, roles,
                              run_coarse(CoarseScenario::at(1, scenario, roles), options));
  }
  return report;
}

}  // namespace triode
