#include "triode/experiments/apps/live_app.hpp"

#include <unistd.h>

#include "triode/experiments/apps/user_code_guard.hpp"
#include "triode/host/live_socket.hpp"

namespace triode {
namespace {

class LiveApp : Pinned {
 public:
  LiveApp(const PlacedApp& app, const LiveAppOptions& options)
      : options_{options},
        socket_{loop_, app.setup.info.address},
        app_{app, loop_, socket_, [this] { follow(); }} {}

  AppOutcome run() {
    std::optional<UserCodeGuard> guard;
    if (app_.placed.is_users) {
      guard.emplace(
          UserCodeGuard::Handlers{.activity = [this] { return app_.runner.current_call(); },
                                  .culprit = [this] { return app_.culprit(); },
                                  .on_fatal = options_.on_fatal});
    }
    loop_.on_ending_signal([this] { loop_.stop(); });
    app_.load();
    if (!app_.runner.has_ended()) loop_.run();
    AppOutcome outcome = app_.stop();
    socket_.flush();
    return outcome;
  }

 private:
  void follow() {
    if (app_.runner.has_ended()) loop_.stop();
    if (!app_.runner.is_ready() || std::exchange(is_ready_, true)) return;
    if (!options_.waits_for_start) {
      loop_.post([this] { app_.runner.begin(); });
      return;
    }
    log_note(LiveAppOptions::ready);
    start_signal_.emplace(loop_, STDIN_FILENO, [this] {
      app_.runner.begin();
      start_signal_.reset();
    });
  }

  const LiveAppOptions& options_;
  EventLoop loop_;
  LiveSocket socket_;
  RunningApp app_;
  std::optional<DescriptorWatch> start_signal_;
  bool is_ready_ = false;
};

}  // namespace

AppOutcome run_app_live(const PlacedApp& app, const LiveAppOptions& options) {
  return LiveApp{app, options}.run();
}

PlacedApp lone_app(const StandaloneAppSettings& settings) {
  const auto library = std::make_shared<AppLibrary>(settings.program);
  const std::string entry = parse_flag(
      "--entry", "", [&](std::string_view /*text*/) { return library->choose(settings.entry); });
  const Settings options = Settings::load(std::nullopt, settings.options);
  PlacedApp app{.name = entry, .is_users = true};
  app.setup.info = settings.info;
  app.setup.random = random_for_app(settings.seed, 0, settings.info.index);
  app.setup.budget = AppBudget{.events = std::numeric_limits<std::uint64_t>::max()};
  app.setup.duration = settings.duration;
  app.make = [=](Host& host, AppOutcome& /*outcome*/) {
    return library->make(entry, host, options);
  };
  return app;
}

LiveAppReport LiveAppReport::of(const PlacedApp& app, const AppOutcome& outcome) {
  LiveAppReport report{.name = app.name,
                       .finished_ms = reported_milliseconds_of(outcome.finished),
                       .measures = MeasuresReport::of({&outcome.measures, 1})};
  if (outcome.fault) report.error = app.blame(*outcome.fault);
  return report;
}

}  // namespace triode
