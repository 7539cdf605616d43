// `triode app` and `triode new`.

#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/apps/live_app.hpp"
#include "triode/node/testing/new_project.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/crash_notice.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

struct AppArguments {
  std::string program;
  std::optional<std::string> entry;
  std::vector<std::string> options;
  std::string address = "127.0.0.1";
  std::vector<std::string> peers;
  std::size_t mtu = 1500;
  std::uint64_t seed = 1;
  std::optional<std::string> duration;
  // For the lab alone.
  std::string scenario;
  std::vector<std::string> lab_roots;
  std::optional<std::size_t> lab_app;
};

std::vector<Ipv4Address> addresses_in(std::string_view flag, std::span<const std::string> texts) {
  std::vector<Ipv4Address> all;
  all.reserve(texts.size());
  for (const std::string& text : texts) all.push_back(parse_flag(flag, text, Ipv4Address::parse));
  return all;
}

StandaloneAppSettings settings_of(const AppArguments& arguments) {
  if (arguments.program.empty()) throw InputError{"give the app's file (see `triode app --help`)"};
  StandaloneAppSettings settings{.program = arguments.program,
                                 .entry = arguments.entry,
                                 .options = arguments.options,
                                 .info = {.name = arguments.address, .mtu = arguments.mtu},
                                 .seed = arguments.seed};
  HostInfo& info = settings.info;
  info.address = parse_flag("--address", arguments.address, Ipv4Address::parse);
  info.peers = addresses_in("--peers", arguments.peers);
  if (info.peers.empty()) info.peers = {info.address};
  if (std::ranges::count(info.peers, info.address) != 1)
    throw InputError{fmt::format("--peers: list this host's --address, {}, once", info.name)};
  info.index =
      static_cast<std::size_t>(std::ranges::find(info.peers, info.address) - info.peers.begin());
  if (arguments.duration)
    settings.duration = parse_flag("--duration", *arguments.duration, parse_duration);
  return settings;
}

int app_command(const AppArguments& arguments, Output output) {
  announce_crashes();
  const LiveAppOptions options{.waits_for_start = arguments.lab_app.has_value(),
                               .on_fatal = [output](const std::string& error) {
                                 print_failure(error, output, exit_failed);
                               }};
  if (!arguments.lab_app) {
    const PlacedApp app = lone_app(settings_of(arguments));
    return print(LiveAppReport::of(app, run_app_live(app, options)), output, live_app_table);
  }
  const Scenario scenario = Scenario::load(arguments.scenario, {});
  const auto apps = apps_of(scenario, addresses_in("--lab-root", arguments.lab_roots), Venue::lab);
  return print_text(to_json_text(run_app_live(apps.at(*arguments.lab_app), options)), {}, 0);
}

int new_command(const std::string& folder, Output output) {
  return print(make_project(folder), output, [](const NewProjectReport& made) {
    return fmt::format("wrote {} in {}\nTo run it there: triode sim scenario.toml\n",
                       fmt::join(made.files, ", "), made.folder);
  });
}

}  // namespace

void add_app_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<AppArguments>();
  CLI::App& command =
      commands.add(app, "app", "Run a host's program of your own, on this machine's network",
                   "triode app mine.cpp --entry client --address 10.0.0.1 --set server=10.0.0.4",
                   app_command, arguments);
  const auto option = options_of(command);
  option("program", arguments.program, "FILE.so|FILE.cpp", "The file that has the app");
  option("--entry", arguments.entry, "NAME", "Which app, if the file has several");
  option("--set", arguments.options, "KEY=VALUE", "One of the app's options")
      ->allow_extra_args(false);
  option("--address", arguments.address, "ADDRESS",
         "This host's, at which the app listens; by default 127.0.0.1");
  option("--peers", arguments.peers, "A,B,...", "Every host that runs the app, this one too")
      ->allow_extra_args(false)
      ->delimiter(',');
  option("--mtu", arguments.mtu, "N", "By default 1500")->transform(from(576, 65'535));
  option("--seed", arguments.seed, "N", "Of its random numbers; by default 1")
      ->transform(from(0, max_seed_argument));
  option("--duration", arguments.duration, "TIME", "Stop it after this long");
  command.add_option("--scenario", arguments.scenario)->group("");
  command.add_option("--lab-root", arguments.lab_roots)->group("");
  command.add_option("--lab-app", arguments.lab_app)->group("");
}

void add_new_command(CLI::App& app, Commands& commands) {
  auto& folder = commands.make_arguments<std::string>();
  CLI::App& command =
      commands.add(app, "new", "Start a project: a program, its apps, a scenario and a unit test",
                   "triode new mine", new_command, folder);
  options_of(command)("NAME", folder, " ", "The new folder")->required();
}

}  // namespace triode
