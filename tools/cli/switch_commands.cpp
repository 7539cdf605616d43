#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/crash_notice.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/switch/compiler.hpp"
#include "triode/tools/switch/explore.hpp"
#include "triode/tools/switch/live.hpp"

namespace triode {
namespace {

SwitchConfig config_of(const SwitchArguments& arguments) {
  SwitchConfig config = SwitchConfig::load(
      {.file = arguments.config, .overrides = arguments.overrides, .program = arguments.program});
  if (std::holds_alternative<OwnProgram>(config.program)) announce_crashes();
  return config;
}

std::vector<PortSpec> ports_of(const SwitchArguments& arguments) {
  std::vector<PortSpec> ports(arguments.ports.size());
  std::ranges::transform(arguments.ports, ports.begin(), PortSpec::parse);
  return ports;
}

std::string quoted_for_shell(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view{"@%_-+=:,./"}.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string{word};
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string{letter};
  return quoted + "'";
}

// It leaves out the outputs, so that it does not write over those of the run with no shuffle.
std::string command_for(const SwitchArguments& box, const ReplayArguments& replay,
                        std::uint64_t seed) {
  std::vector<std::string> words{replay.own_name, "replay"};
  const auto add = [&](const char* flag, const std::optional<std::string>& value) {
    if (value) words.insert(words.end(), {flag, *value});
  };
  add("-c", box.config);
  for (const std::string& port : box.ports) add("-i", port);
  add("--program", box.program);
  for (const std::string& assignment : box.overrides) add("--set", assignment);
  if (replay.ports) add("--ports", std::to_string(*replay.ports));
  add("--linger", replay.linger);
  add("--timing", replay.timing);
  add("--shuffle", std::to_string(seed));
  std::ranges::transform(words, words.begin(), quoted_for_shell);
  return fmt::format("{}", fmt::join(words, " "));
}

int explore_command(const SwitchConfig& config, const ReplayPlan& plan, const SwitchArguments& box,
                    const ReplayArguments& arguments, Output output) {
  const bool is_on_terminal = ::isatty(STDERR_FILENO) != 0;
  const std::uint64_t seeds = arguments.explore.value_or(0);
  const Report report =
      explore(config, plan,
              {.first_seed = arguments.shuffle.value_or(1),
               .seeds = seeds,
               .command_for = [&](std::uint64_t seed) { return command_for(box, arguments, seed); },
               .on_progress =
                   [&](std::uint64_t tried) {
                     if (is_on_terminal) std::cerr << fmt::format("{} of {} seeds\r", tried, seeds);
                   }});
  if (is_on_terminal) std::cerr << "\x1b[K";
  const int exit_code = print(report, output, switch_table, exit_bad_input);
  const bool differs = !report.at("explore").at("first_difference").is_null();
  return exit_code == 0 && differs ? exit_failed : exit_code;
}

}  // namespace

int run_command(const SwitchArguments& box, const RunArguments& arguments, Output output) {
  const SwitchConfig config = config_of(box);
  const LivePlan plan{.ports = ports_of(box),
                      .patience = parse_flag("--wait", arguments.wait, parse_duration),
                      .trace = box.trace,
                      .control_socket = arguments.control,
                      .metrics_port = arguments.metrics};
  return print(run_live(config, plan), output, switch_table);
}

int replay_command(const SwitchArguments& box, const ReplayArguments& arguments, Output output) {
  SwitchConfig config = config_of(box);
  config.core.timing = parse_flag("--timing", arguments.timing.value_or("fast"),
                                  [](std::string_view word) { return choose(word, timing_words); });
  config.core.shuffle = arguments.shuffle;
  const ReplayPlan plan{
      .inputs = ports_of(box),
      .least_ports = arguments.ports.value_or(2),
      .linger = parse_flag("--linger", arguments.linger.value_or("0s"), parse_duration),
      .output = arguments.output,
      .trace = box.trace};
  if (arguments.explore) return explore_command(config, plan, box, arguments, output);
  return print(replay(std::move(config), plan), output, switch_table, exit_bad_input);
}

int build_command(const BuildArguments& arguments, Output output) {
  namespace fs = std::filesystem;
  const fs::path library =
      arguments.output.value_or(fs::path{arguments.source}.filename().replace_extension(".so"));
  build_program(arguments.source, library, arguments.flags);
  Report report = new_report();
  report["library"] = library.string();
  return print(report, output, [](const Report& built) {
    return fmt::format("built {}\n", built.at("library").get<std::string>());
  });
}

int control_command(const std::string& socket, const ControlRequest& request, Output output) {
  Tabulate table = job_change_table;
  if (request.command == "counters") table = counters_table;
  if (request.command == "tables") table = request.table ? entries_table : tables_table;
  if (request.command == "jobs") table = jobs_table;
  if (request.command == "health") table = health_table;
  return print(send_request(socket, request), output, table);
}

}  // namespace triode
