// `triode replay` and `triode analyze`, which read captures.

#include <cctype>
#include <cerrno>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/node/replay/analyze.hpp"
#include "triode/node/replay/explore.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/progress.hpp"
#include "triode/tools/cli/switch_arguments.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

struct ReplayArguments : SwitchArguments {
  std::optional<std::string> file;
  std::optional<std::string> filter;
  std::optional<std::string> output;
  std::optional<std::uint32_t> min_ports;
  std::optional<std::string> linger;
  std::optional<std::string> timing;
  std::optional<std::uint64_t> shuffle;
  std::optional<std::uint64_t> explore;
  bool splits = false;
};

struct AnalyzeArguments {
  std::vector<std::string> captures;
  std::vector<std::uint16_t> ports;
  std::optional<std::string> threshold;
  std::optional<std::string> csv;
  std::optional<std::string> steps;
};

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
std::string command_for(const ReplayArguments& arguments, std::uint64_t seed) {
  std::vector<std::string> words{program_invocation_name, "replay"};
  const auto add = [&](const char* flag, const std::optional<std::string>& value) {
    if (value) words.insert(words.end(), {flag, *value});
  };
  if (arguments.file) {
    words.push_back((arguments.file->starts_with('-') ? "./" : "") + *arguments.file);
  }
  add("-c", arguments.config);
  for (const std::string& port : arguments.ports) add("-i", port);
  add("--program", arguments.program);
  for (const std::string& assignment : arguments.overrides) add("--set", assignment);
  if (arguments.min_ports) add("--ports", std::to_string(*arguments.min_ports));
  add("--commands", arguments.commands);
  if (arguments.splits) words.emplace_back("--split");
  add("--filter", arguments.filter);
  add("--linger", arguments.linger);
  add("--timing", arguments.timing);
  add("--shuffle", std::to_string(seed));
  std::ranges::transform(words, words.begin(), quoted_for_shell);
  return fmt::format("{}", fmt::join(words, " "));
}

ReplayOptions replay_options(const ReplayArguments& arguments) {
  ReplayOptions options{
      .inputs = ports_of(arguments),
      .splits = arguments.splits,
      .has_own_commands =
          arguments.commands || std::ranges::any_of(arguments.overrides,
                                                    [](const std::string& each) {
                                                      return each.starts_with("switch.commands=");
                                                    }),
      .min_ports = arguments.min_ports.value_or(0),
      .linger = parse_flag("--linger", arguments.linger.value_or("0s"), parse_duration),
      .output = arguments.output,
      .trace = arguments.trace,
      .recorder = {.capture = arguments.capture, .events = arguments.events}};
  if (arguments.file) options.inputs.insert(options.inputs.begin(), {Port{1}, *arguments.file});
  if (options.inputs.empty() && !arguments.linger) {
    throw InputError{"give a capture, as FILE or -i PORT@FILE (see `triode replay --help`)"};
  }
  if (arguments.filter) {
    options.filter = parse_flag("--filter", *arguments.filter, [](std::string_view expression) {
      return FrameFilter{std::string{expression}};
    });
  }
  if (arguments.explore) require_files_to_explore(options);
  return options;
}

SwitchReport replay_report(const ReplayArguments& arguments) {
  ReplayOptions options = replay_options(arguments);
  const Timing timing =
      parse_flag("--timing", arguments.timing.value_or("fast"),
                 [](std::string_view word) { return choose(word, timing_words); });
  MergedCaptures captures{options.input_paths()};
  if (arguments.file) options.recording = Recording::in(captures.reader(0));

  SwitchConfig config = config_of(arguments, options.recording);
  config.core.timing = timing;
  config.core.shuffle = arguments.shuffle;
  if (options.recording && config.program.has_peers &&
      (arguments.config || !arguments.overrides.empty())) {
    log_note(
        "the recorded workers cannot react: each frame comes when it did, whatever the switch "
        "now does");
  }

  Progress progress;
  if (!arguments.explore) {
    options.on_progress = std::bind_front(&Progress::show_frames, &progress);
    return replay(std::move(config), options, captures);
  }
  const std::uint64_t seeds = *arguments.explore;
  return explore(config, options,
                 {.first_seed = arguments.shuffle.value_or(1),
                  .seeds = seeds,
                  .command_for = [&](std::uint64_t seed) { return command_for(arguments, seed); },
                  .on_progress =
                      [&](std::uint64_t tried) {
                        progress.show(static_cast<double>(tried) / static_cast<double>(seeds),
                                      fmt::format("{} seeds tried", tried));
                      }});
}

AnalysisReport analysis_report(const AnalyzeArguments& arguments) {
  Progress progress;
  AnalyzeOptions options{.captures = arguments.captures,
                         .udp_ports = arguments.ports,
                         .csv = arguments.csv,
                         .steps = arguments.steps,
                         .on_progress = std::bind_front(&Progress::show_frames, &progress)};
  if (arguments.threshold) {
    options.threshold = parse_flag("--threshold", *arguments.threshold, parse_duration);
  }
  return analyze(options);
}

int replay_command(const ReplayArguments& arguments, Output output) {
  const SwitchReport report = replay_report(arguments);
  if (report.input) log_warnings(report.input->warnings);
  const int exit_code = print(report, output, switch_table, exit_bad_input);
  const bool differs = report.explore && report.explore->first_difference;
  return exit_code == 0 && differs ? exit_failed : exit_code;
}

int analyze_command(const AnalyzeArguments& arguments, Output output) {
  return print(analysis_report(arguments), output, analysis_table, exit_bad_input);
}

}  // namespace

void add_replay_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<ReplayArguments>();
  CLI::App& command = commands.add(app, "replay", "Play captures through a switch, in virtual time",
                                   "triode replay -i 1@in.pcap --program wire -o out.pcapng",
                                   replay_command, arguments);
  add_switch_options(command, arguments, "FILE");
  const auto option = options_of(command);
  option("FILE", arguments.file, " ",
         "A capture that Triode made, with its ports and config; or any other, for port 1");
  option("--filter", arguments.filter, "EXPRESSION",
         "Play only the frames that match, as in tcpdump");
  option("-o,--output", arguments.output, "FILE",
         "Write what leaves the ports: pcapng, or pcap for .pcap");
  command.add_flag("--split", arguments.splits,
                   "Put the two ends of each conversation on two ports, such as 1 and 2");
  option("--ports", arguments.min_ports, "N", "Have at least this many ports")
      ->transform(from(2, max_ports));
  option("--linger", arguments.linger, "TIME", "Let timers run for this long after the last frame");
  option("--timing", arguments.timing, "fast|chip",
         "XTXNs end at once (the default), or take their modelled time");
  option("--shuffle", arguments.shuffle, "SEED", "Delay each XTXN by under 1 us, repeatably")
      ->transform(from(0, max_seed_argument));
  option("--explore", arguments.explore, "N",
         "Try N seeds, and report the first that changes a counter or a frame")
      ->transform(from(1, max_seeds));
}

void add_analyze_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<AnalyzeArguments>();
  CLI::App& command =
      commands.add(app, "analyze", "Say who straggled in a capture, and when",
                   "triode analyze run.pcapng --csv lateness.csv", analyze_command, arguments);
  const auto option = options_of(command);
  option("FILE", arguments.captures, "...", "Captures, merged by time; - is standard input")
      ->required();
  option("--csv", arguments.csv, "FILE.csv", "Write a row for each rank in each generation");
  option("--steps", arguments.steps, "FILE.csv",
         "Write each rank's compute times, as a trace for a scenario");
  option("--threshold", arguments.threshold, "TIME",
         "A rank that is later than this straggles; by default, the job's time-out");
  option("--port", arguments.ports, "N", "Another UDP port on which to look for gradients")
      ->allow_extra_args(false)
      ->transform(from(1, 65'535));
}

}  // namespace triode
