// `triode plan` and its subcommands.

#include "triode/experiments/plans/drawing.hpp"
#include "triode/platform/files/safe_file.hpp"
#include "triode/tools/cli/scenario_arguments.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

using planning::Algorithm;

struct PlanArguments : ScenarioArguments {
  std::vector<std::string> algorithms;
  bool simulates = false;
  bool compares = false;
  std::optional<std::string> output;
  std::optional<std::string> drawing;
  std::optional<std::string> earlier;
  // For `tree` and `topology`.
  std::string graph;
  std::uint64_t seed = 1;
};

std::vector<Algorithm> algorithms_of(const PlanArguments& arguments, const Scenario& scenario) {
  std::vector<Algorithm> chosen;
  chosen.reserve(algorithm_words.size());
  for (const std::string& word : arguments.algorithms) {
    chosen.push_back(
        parse_flag("--algorithm", word, [](auto text) { return choose(text, algorithm_words); }));
  }
  if (!arguments.compares && chosen.size() > 1)
    throw InputError{"--algorithm: give one, or add --compare"};
  if (!chosen.empty()) return chosen;
  const auto* own = std::get_if<Algorithm>(&scenario.planner.source);
  if (!arguments.compares) {
    if (own == nullptr && scenario.source.has("plan"))
      log_warning("the scenario's `plan` names no algorithm, so this plans anew with dina");
    return {own != nullptr ? *own : Algorithm::dina};
  }
  for (const Keyword<Algorithm>& each : algorithm_words) chosen.push_back(each.value);
  return chosen;
}

int plan_command(const PlanArguments& arguments, Output output) {
  if (arguments.file.empty()) throw InputError{"name a scenario (see `triode plan --help`)"};
  const Scenario scenario = arguments.load();
  scenario.require_a_job("to place operations, use `triode plan fibre`");
  const std::vector<Algorithm> algorithms = algorithms_of(arguments, scenario);
  if (arguments.compares) {
    return print_with_warnings(ComparisonReport::of(scenario, algorithms, arguments.simulates),
                               output, comparison_table);
  }

  FilesInUse files;
  files.add_input(arguments.file);
  files.add_inputs_of(scenario.source);
  if (arguments.earlier) files.add_input(*arguments.earlier);
  std::optional<PlanFile> earlier;
  std::optional<SafeFile> saved;
  std::optional<SafeFile> picture;
  if (arguments.earlier) earlier.emplace(*arguments.earlier);
  if (arguments.output) {
    files.add_output("-o", *arguments.output);
    saved.emplace(*arguments.output);
  }
  if (arguments.drawing) {
    require_drawable(*arguments.drawing);
    files.add_output("--draw", *arguments.drawing);
    picture.emplace(*arguments.drawing);
  }

  const ScenarioPlan planned{scenario, algorithms.front()};
  PlanReport report = PlanReport::of(planned);
  if (earlier) report.add_steps_from(*earlier, planned);
  if (arguments.simulates) add_simulation(planned, report);
  if (picture) picture->write(drawing_of(planned, arguments.drawing.value_or("")));
  if (saved) saved->write(PlanFile::text_of(planned));
  if (saved) saved->commit();
  if (picture) picture->commit();
  if (report.warnings) log_warnings(*report.warnings);
  return print(report, output, plan_table);
}

int plan_tree_command(const PlanArguments& arguments, Output output) {
  return print(SteinerReport::of(arguments.graph, arguments.seed), output, steiner_table);
}

int plan_topology_command(const PlanArguments& arguments, Output output) {
  return print_with_warnings(TopologyReport::of(arguments.graph), output, topology_table);
}

int plan_fibre_command(const PlanArguments& arguments, Output output) {
  Scenario scenario = arguments.load();
  return print_with_warnings(FibreReport::of(scenario, arguments.simulates), output, fibre_table);
}

}  // namespace

void add_plan_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<PlanArguments>();
  CLI::App& command =
      commands.add(app, "plan", "Choose which switch aggregates what",
                   "triode plan scenario.toml --compare --simulate", plan_command, arguments);
  command.require_subcommand(0, 1);
  add_scenario_options(command, arguments, false);
  const auto option = options_of(command);
  option(
      "-a,--algorithm", arguments.algorithms, "NAME",
      "dina (the default), exact, greedy, atp, switchml, server or nearest; with --compare, a list")
      ->allow_extra_args(false)
      ->delimiter(',');
  add_shorthand(
      command, arguments, "--trees", "planner.trees", "NAME",
      "For results: same, inmnt, kmmt, omsm, omsm-strict, first-fit, shortest or unicast");
  command.add_flag("--simulate", arguments.simulates,
                   "Also run one all-reduce on the emulated switches");
  CLI::Option* compare =
      command.add_flag("--compare", arguments.compares, "Put all algorithms in one table");
  option("-o,--output", arguments.output, "FILE.json", "Save the plan")->excludes(compare);
  option("--draw", arguments.drawing, "FILE.svg|.png|.pdf|.dot",
         "Draw the fabric, with its roles and trees")
      ->excludes(compare);
  option("--from", arguments.earlier, "FILE.json",
         "Show the steps that lead here from an earlier plan")
      ->excludes(compare);

  CLI::App& tree =
      commands.add(command, "tree", "Find the cheapest multicast tree of a Steiner problem",
                   "triode plan tree instance.gr", plan_tree_command, arguments);
  options_of(tree)("FILE", arguments.graph, " ", "In the format of PACE 2018 or SteinLib")
      ->required();
  options_of(tree)("--seed", arguments.seed, "N", "By default 1")
      ->transform(from(0, max_seed_argument));
  CLI::App& topology =
      commands.add(command, "topology", "Show what a graph file holds, and its nodes' names",
                   "triode plan topology Abilene.graphml", plan_topology_command, arguments);
  options_of(topology)("FILE", arguments.graph, " ", "GraphML, GML or node-link JSON")->required();

  CLI::App& fibre = commands.add(
      command, "fibre", "Place operations on transponders, and compare with the servers alone",
      "triode plan fibre abilene.toml --simulate", plan_fibre_command, arguments);
  add_scenario_options(fibre, arguments, false);
  fibre.get_option("FILE")->required();
  fibre.add_flag("--simulate", arguments.simulates, "Also send the requests, packet by packet");
}

}  // namespace triode
