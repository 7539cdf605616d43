// `triode app`: one app in real time, on this machine's sockets.
#pragma once

#include "triode/experiments/apps/placed_apps.hpp"

namespace triode {

struct LiveAppOptions {
  static constexpr std::string_view ready = "the app is ready";

  // It logs that when the app is, and starts when its standard input closes.
  bool waits_for_start = false;
  // For an app that crashes or never returns. The process then exits with 1.
  std::function<void(const std::string& error)> on_fatal;
};

// Returns when the app has ended, or at SIGINT, SIGTERM or SIGHUP.
AppOutcome run_app_live(const PlacedApp& app, const LiveAppOptions& options);

// An app that no scenario describes.
struct StandaloneAppSettings {
  std::filesystem::path program;
  std::optional<std::string> entry;
  std::vector<std::string> options;  // each "key=value"
  HostInfo info;
  std::uint64_t seed = 1;
  std::optional<Duration> duration;
};

// Throws an InputError.
PlacedApp lone_app(const StandaloneAppSettings& settings);

struct LiveAppReport {
  static LiveAppReport of(const PlacedApp& app, const AppOutcome& outcome);

  std::string name;
  std::optional<double> finished_ms;
  Inlined<MeasuresReport> measures;
  Omittable<std::string> error;
  TRIODE_JSON_FIELDS(name, finished_ms, measures, error)
};

}  // namespace triode
