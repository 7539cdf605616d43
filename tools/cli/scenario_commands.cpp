// `triode sim`, `triode sweep` and `triode plot`.

#include "triode/experiments/sim/simulation.hpp"
#include "triode/platform/system/installation.hpp"
#include "triode/tools/cli/crash_notice.hpp"
#include "triode/tools/cli/progress.hpp"
#include "triode/tools/cli/scenario_arguments.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

struct SimArguments : ScenarioArguments {
  std::string timing = "fast";
  std::optional<std::string> capture, trace, node;
};

struct SweepArguments : ScenarioArguments {
  std::vector<std::string> axes;
  std::size_t seeds = 1;
  std::string folder;
  std::optional<std::string> shard;
  std::optional<std::size_t> processes;
  std::optional<std::string> figure;
};

ScenarioReport simulated(const SimArguments& arguments, Output output) {
  SimulationOptions options{
      .on_fatal = [output](const std::string& error) { print_failure(error, output, exit_failed); },
      .capture = arguments.capture,
      .trace = arguments.trace,
      .node = arguments.node};
  options.timing = parse_flag("--timing", arguments.timing,
                              [](std::string_view word) { return choose(word, timing_words); });
  if (arguments.node && !arguments.capture && !arguments.trace)
    throw InputError{"--node says where --capture or --trace looks; add one of those"};
  Scenario scenario = arguments.load();
  options.inputs = arguments.inputs(scenario);
  if (scenario.has_user_code()) announce_crashes();
  Progress progress;
  options.on_progress = [&](std::optional<double> share) { progress.show(share, "simulating"); };
  return simulate(scenario, roles_for(scenario), options);
}

SweepReport swept(const SweepArguments& arguments) {
  Progress progress;
  SweepOptions options{.triode = this_command(),
                       .scenario = arguments.file,
                       .overrides = arguments.overrides,
                       .design = {.seeds = arguments.seeds},
                       .folder = arguments.folder,
                       .shard = arguments.shard
                                    ? parse_flag("--shard", *arguments.shard, SweepShard::parse)
                                    : SweepShard::of_launcher(),
                       .processes = arguments.processes.value_or(cores_to_use()),
                       .figure = arguments.figure,
                       .on_progress = [&](std::size_t done, std::size_t runs) {
                         progress.show(static_cast<double>(done) / static_cast<double>(runs),
                                       fmt::format("{} of {} runs", done, runs));
                       }};
  for (const std::string& axis : arguments.axes) {
    options.design.axes.push_back(parse_flag("--vary", axis, SweepAxis::parse));
  }
  if (options.shard.count > 1 && !arguments.shard)
    log_note(fmt::format("this is shard {}/{}", options.shard.index, options.shard.count));
  return sweep(options);
}

int sim_command(const SimArguments& arguments, Output output) {
  return print_with_warnings(simulated(arguments, output), output, scenario_table);
}

int sweep_command(const SweepArguments& arguments, Output output) {
  return print(swept(arguments), output, sweep_table);
}

int plot_command(const PlotOptions& options, Output output) {
  return print_with_warnings(plot(options), output, plot_table);
}

}  // namespace

void add_sim_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<SimArguments>();
  CLI::App& command =
      commands.add(app, "sim", "Run a scenario in virtual time",
                   "triode sim scenario.toml --set job.policy=wait", sim_command, arguments);
  add_scenario_options(command, arguments);
  options_of(command)("--timing", arguments.timing, "fast|chip",
                      "XTXNs end at once (the default), or take their modelled time");
  const auto option = options_of(command);
  option("--capture", arguments.capture, "FILE.pcapng", "Record every port of one switch");
  option("--trace", arguments.trace, "FILE.json", "Write a timeline of its threads, for Perfetto");
  option("--node", arguments.node, "NAME",
         "That switch; by default the first job's root, or the first with your program");
}

void add_sweep_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<SweepArguments>();
  CLI::App& command = commands.add(
      app, "sweep", "Simulate a scenario over many settings and seeds",
      "triode sweep scenario.toml --vary job.policy=wait,timer,adaptive --seeds 5 -o results/",
      sweep_command, arguments);
  add_scenario_options(command, arguments);
  const auto option = options_of(command);
  option("--vary", arguments.axes, "KEY=A,B,...",
         "Try each value; with several, every combination. KEY+KEY varies two together")
      ->allow_extra_args(false);
  option("--seeds", arguments.seeds, "N",
         "Runs of each point, from the scenario's seed on; by default 1")
      ->transform(from(1, max_seeds));
  option("-o,--output", arguments.folder, "FOLDER",
         "For the results; runs that are there are not repeated")
      ->required();
  option("--shard", arguments.shard, "I/N",
         "Make only this share of the runs; by default, as mpirun or Slurm says");
  option("-j,--jobs", arguments.processes, "N", "Runs at once; by default, one for each core")
      ->transform(from(1, 4096));
  option("--plot", arguments.figure, "FILE.png", "Then draw the figure, as `triode plot` does");
}

void add_plot_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<PlotOptions>();
  CLI::App& command = commands.add(app, "plot", "Draw a sweep's results, and who straggled",
                                   "triode plot results/ -o figure.pdf", plot_command, arguments);
  const auto option = options_of(command);
  option("FOLDER", arguments.results, " ",
         "A sweep's results; or a report of `sim`, `infer` or `serving`, from --json")
      ->required();
  option("--x", arguments.x, "KEY",
         "The varied key along the axis; by default, the last that has numbers");
  option("--y", arguments.y, "COLUMN",
         "What to show, such as iteration_ms or a measure of your own; give several to compare")
      ->allow_extra_args(false);
  option("--by", arguments.by, "KEY",
         "The varied key that has a line for each value; by default the policy");
  option("--baseline", arguments.baseline, "VALUE",
         "Show the speed-up over this line, such as wait or ring; by default for a full batch");
  command.add_flag("--cdf", arguments.cdf, "Show the distribution of the step times");
  option("--width", arguments.width, "column|page",
         "3.33 or 7 inches; by default a column for one panel, and the page for more");
  option("-o,--output", arguments.output, "FILE.png|.pdf",
         "By default FOLDER/figure.png; the timeline goes beside it");
}

}  // namespace triode
