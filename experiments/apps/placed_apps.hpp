// Everything that a scenario's hosts run, as apps: its jobs' workers, its traffic, its requests and
// the user's own. The simulator and the lab run these, and know no kind of app from another.
#pragma once

#include "triode/experiments/scenario/outcome.hpp"
#include "triode/experiments/scenario/roles.hpp"
#include "triode/host/app_runner.hpp"

namespace triode {

// One app on one host.
struct PlacedApp {
  // For messages: its name and its host's.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] std::string blame(std::string_view cause) const {
    return fmt::format("{}: {}", description(), cause);
  }

  std::string name;
  NodeId host;
  AppSetup setup;
  bool is_background = false;  // the run does not wait for it
  bool is_users = false;       // so its code may crash, or never return
  // The outcome outlives the app, which may write in it.
  std::function<std::unique_ptr<App>(Host& host, AppOutcome& outcome)> make;
  // Adds its outcome to the scenario's. All apps do so, in their order.
  std::function<void(AppOutcome own, ScenarioOutcome& all)> add_outcome;
};

// A placed app at work.
class RunningApp : Pinned {
 public:
  RunningApp(const PlacedApp& its_placed, Clock& clock, AppSocket& socket,
             std::function<void()> on_change = {});
  // Throws an InputError if the app cannot be made.
  void load();
  AppOutcome stop();
  // Its description, if it is the user's and its code is running now.
  [[nodiscard]] std::optional<std::string> culprit() const {
    if (!placed.is_users || !runner.current_call()) return std::nullopt;
    return placed.description();
  }

  const PlacedApp& placed;
  AppOutcome outcome;
  AppRunner runner;
};

// For the host of that index, among those of the scenario's `table`-th [[app]].
KeyedRng random_for_app(std::uint64_t seed, std::size_t table, std::size_t index);

enum class Venue : std::uint8_t { simulation, lab };

// The address of each job's root, in the order of the scenario's jobs.
std::vector<Ipv4Address> root_addresses(const Scenario& scenario, const Roles& roles);

// The scenario must outlive them.
std::vector<PlacedApp> apps_of(const Scenario& scenario, std::span<const Ipv4Address> roots,
                               Venue venue);
// The user's own, alone.
std::vector<PlacedApp> user_apps_of(const Scenario& scenario);

// With no switches' reports yet.
ScenarioOutcome gather_outcomes(std::span<const PlacedApp> apps, std::vector<AppOutcome> outcomes);

}  // namespace triode
