// `triode run` and `triode build`.

#include <unistd.h>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/node/live/live.hpp"
#include "triode/node/loader/compiler.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/switch_arguments.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

struct RunArguments : SwitchArguments {
  std::string io = "auto";
  std::string wait = "3s";
  std::string log_level = "info";
  bool hotplug = false;
  bool stops_on_fault = false;
  std::optional<std::string> control;
  std::optional<std::uint16_t> metrics;
};

int run_command(const RunArguments& arguments, Output output) {
  constexpr auto levels = std::to_array<Keyword<LogLevel>>({{"debug", LogLevel::debug},
                                                            {"info", LogLevel::info},
                                                            {"warning", LogLevel::warning},
                                                            {"error", LogLevel::error}});
  set_log_style({.least = parse_flag("--log-level", arguments.log_level,
                                     [&](auto word) { return choose(word, levels); }),
                 .has_times = ::isatty(STDERR_FILENO) == 0});
  const SwitchConfig config = config_of(arguments);
  LiveOptions options{
      .ports = ports_of(arguments),
      .io = parse_flag("--io", arguments.io, [](auto word) { return choose(word, io_words); }),
      .trace = arguments.trace,
      .recorder = {.capture = arguments.capture, .events = arguments.events},
      .control_socket = arguments.control,
      .metrics_port = arguments.metrics,
      .stops_on_fault = arguments.stops_on_fault,
      .on_last_report = [output](const SwitchReport& report) {
        return report.ports.empty() ? print_failure(report.error.value_or(""), output, exit_failed)
                                    : print(report, output, switch_table);
      }};
  if (!arguments.hotplug) options.patience = parse_flag("--wait", arguments.wait, parse_duration);
  return print(run_live(config, options), output, switch_table);
}

struct BuildArguments {
  std::string source;
  std::optional<std::string> output;
  std::vector<std::string> flags;
};

struct BuildReport {
  std::string library;
  TRIODE_JSON_FIELDS(library)
};

int build_command(const BuildArguments& arguments, Output output) {
  const BuildReport report{arguments.output.value_or(
      std::filesystem::path{arguments.source}.filename().replace_extension(".so"))};
  build_program(arguments.source, report.library, arguments.flags);
  return print(report, output, [](const auto& built) { return "built " + built.library + '\n'; });
}

}  // namespace

void add_run_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<RunArguments>();
  CLI::App& command =
      commands.add(app, "run", "Run a switch on network interfaces, until a signal ends it",
                   "triode run -c switch.toml -i 1@veth1 -i 2@veth2", run_command, arguments);
  add_switch_options(command, arguments, "INTERFACE");
  const auto option = options_of(command);
  CLI::Option* plan = option("--plan", arguments.plan, "FILE.json",
                             "In place of a config, take a role from this plan")
                          ->excludes("--config");
  plan->needs(option("--node", arguments.node, "NAME", "Which of the plan's switches this is")
                  ->needs(plan));
  option("--io", arguments.io, "auto|pcap|raw",
         "Receive in the way that suits each interface (the default), through libpcap, or by a "
         "packet socket");
  command.add_option("--wait", arguments.wait, "How long to wait for interfaces to come up")
      ->type_name("TIME")
      ->capture_default_str();
  command
      .add_flag("--hotplug", arguments.hotplug, "Start at once, and open interfaces as they appear")
      ->excludes("--wait");
  command.add_flag("--stop-on-fault", arguments.stops_on_fault,
                   "End, with an error, when one of the program's threads fails");
  option("--log-level", arguments.log_level, "debug|info|warning|error",
         "The least that is logged; by default info");
  option("--control", arguments.control, "PATH", "Make a socket here, for `triode ctl`");
  option("--metrics", arguments.metrics, "PORT",
         "Serve Prometheus metrics on 127.0.0.1; 0 takes any free port")
      ->transform(from(0, 65'535));
}

void add_build_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<BuildArguments>();
  CLI::App& command =
      commands.add(app, "build", "Compile a program, an app or a straggler policy of your own",
                   "triode build mine.cpp", build_command, arguments);
  const auto option = options_of(command);
  option("source", arguments.source, "FILE.cpp", "The program")->required();
  option("flags", arguments.flags, "...", "After --, more for the compiler");
  option("-o,--output", arguments.output, "FILE.so", "By default, the source's name, here");
}

}  // namespace triode
