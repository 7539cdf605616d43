// The commands that read captures.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/analysis/analyze.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/progress.hpp"
#include "triode/tools/cli/switch_arguments.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/switch/explore.hpp"

namespace triode {
namespace {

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
  if (replay.capture) {
    words.push_back((replay.capture->starts_with('-') ? "./" : "") + *replay.capture);
  }
  add("-c", box.config);
  for (const std::string& port : box.ports) add("-i", port);
  add("--program", box.program);
  for (const std::string& assignment : box.overrides) add("--set", assignment);
  if (replay.ports) add("--ports", std::to_string(*replay.ports));
  add("--filter", replay.filter);
  add("--linger", replay.linger);
  add("--timing", replay.timing);
  add("--shuffle", std::to_string(seed));
  std::ranges::transform(words, words.begin(), quoted_for_shell);
  return fmt::format("{}", fmt::join(words, " "));
}

ReplayPlan plan_of(const SwitchArguments& box, const ReplayArguments& arguments) {
  ReplayPlan plan{.inputs = ports_of(box),
                  .least_ports = arguments.ports.value_or(0),
                  .linger = parse_flag("--linger", arguments.linger.value_or("0s"), parse_duration),
                  .output = arguments.output,
                  .trace = box.trace,
                  .recorder = {.capture = box.capture, .events = box.events}};
  if (arguments.capture) plan.inputs.insert(plan.inputs.begin(), {Port{1}, *arguments.capture});
  if (plan.inputs.empty() && !arguments.linger) {
    throw InputError{"give a capture, as FILE or -i PORT@FILE (see `triode replay --help`)"};
  }
  if (arguments.filter) {
    plan.filter = parse_flag("--filter", *arguments.filter, [](std::string_view expression) {
      return FrameFilter{std::string{expression}};
    });
  }
  if (arguments.explore) require_files_to_explore(plan);
  return plan;
}

Report replay_report(const SwitchArguments& box, const ReplayArguments& arguments) {
  ReplayPlan plan = plan_of(box, arguments);
  const Timing timing =
      parse_flag("--timing", arguments.timing.value_or("fast"),
                 [](std::string_view word) { return choose(word, timing_words); });
  MergedCaptures captures{plan.input_paths()};
  if (arguments.capture) plan.recording = Recording::in(captures.reader(0));

  SwitchConfig config = config_of(box, plan.recording);
  config.core.timing = timing;
  config.core.shuffle = arguments.shuffle;
  if (plan.recording && !config.jobs.empty() && (box.config || !box.overrides.empty())) {
    log_note(
        "the recorded workers cannot react: each frame comes when it did, whatever the switch "
        "now does");
  }

  Progress progress;
  if (!arguments.explore) {
    plan.on_progress = std::bind_front(&Progress::show_frames, &progress);
    return replay(std::move(config), plan, captures);
  }
  const std::uint64_t seeds = *arguments.explore;
  return explore(
      config, plan,
      {.first_seed = arguments.shuffle.value_or(1),
       .seeds = seeds,
       .command_for = [&](std::uint64_t seed) { return command_for(box, arguments, seed); },
       .on_progress =
           [&](std::uint64_t tried) {
             progress.show(static_cast<double>(tried) / static_cast<double>(seeds),
                           fmt::format("{} seeds tried", tried));
           }});
}

Report analysis_report(const AnalyzeArguments& arguments) {
  Progress progress;
  AnalysisPlan plan{.captures = arguments.captures,
                    .udp_ports = arguments.ports,
                    .csv = arguments.csv,
                    .steps = arguments.steps,
                    .on_progress = std::bind_front(&Progress::show_frames, &progress)};
  if (arguments.threshold) {
    plan.threshold = parse_flag("--threshold", *arguments.threshold, parse_duration);
  }
  return analyze(plan);
}

}  // namespace

int replay_command(const SwitchArguments& box, const ReplayArguments& arguments, Output output) {
  const Report report = replay_report(box, arguments);
  for (const Report& warning : report.at("warnings")) log_warning(warning.get<std::string>());
  const int exit_code = print(report, output, switch_table, exit_bad_input);
  const bool differs =
      report.contains("explore") && !report.at("explore").at("first_difference").is_null();
  return exit_code == 0 && differs ? exit_failed : exit_code;
}

int analyze_command(const AnalyzeArguments& arguments, Output output) {
  return print(analysis_report(arguments), output, analysis_table, exit_bad_input);
}

}  // namespace triode
