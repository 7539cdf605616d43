// The options of `triode plan`.
#pragma once

#include "triode/tools/cli/options/scenario_options.hpp"

namespace triode {

inline void add_plan_commands(CLI::App& plan, ScenarioArguments& scenario, Action& chosen,
                              Output output) {
  const auto arguments = std::make_shared<PlanArguments>();
  plan.require_subcommand(0, 1);
  add_scenario_options(plan, scenario, false);
  const auto option = options_of(plan);
  option(
      "-a,--algorithm", arguments->algorithms, "NAME",
      "dina (the default), exact, greedy, atp, switchml, server or nearest; with --compare, a list")
      ->allow_extra_args(false)
      ->delimiter(',');
  add_shorthand(
      plan, scenario, "--trees", "planner.trees", "NAME",
      "For results: same, inmnt, kmmt, omsm, omsm-strict, first-fit, shortest or unicast");
  plan.add_flag("--simulate", arguments->simulates,
                "Also run one all-reduce on the emulated switches");
  CLI::Option* compare =
      plan.add_flag("--compare", arguments->compares, "Put all algorithms in one table");
  option("-o,--output", arguments->output, "FILE.json", "Save the plan")->excludes(compare);
  option("--draw", arguments->drawing, "FILE.svg|.png|.pdf|.dot",
         "Draw the fabric, with its roles and trees")
      ->excludes(compare);
  option("--from", arguments->earlier, "FILE.json",
         "Show the steps that lead here from an earlier plan")
      ->excludes(compare);

  CLI::App& tree =
      add_command(plan, "tree", "Find the cheapest multicast tree of a Steiner problem",
                  "triode plan tree instance.gr");
  options_of(tree)("FILE", arguments->graph, " ", "In the format of PACE 2018 or SteinLib")
      ->required();
  options_of(tree)("--seed", arguments->seed, "N", "By default 1")->transform(from(0, max_seed));
  CLI::App& topology =
      add_command(plan, "topology", "Show what a graph file holds, and its nodes' names",
                  "triode plan topology Abilene.graphml");
  options_of(topology)("FILE", arguments->graph, " ", "GraphML, GML or node-link JSON")->required();

  CLI::App& fibre = add_command(
      plan, "fibre", "Place operations on transponders, and compare with the servers alone",
      "triode plan fibre abilene.toml --simulate");
  add_scenario_options(fibre, scenario, false);
  fibre.get_option("FILE")->required();
  fibre.add_flag("--simulate", arguments->simulates, "Also send the requests, packet by packet");

  plan.callback([&, arguments, output] {
    chosen = [&, arguments, output] {
      if (fibre.parsed()) return plan_fibre_command(scenario, arguments->simulates, output);
      if (tree.parsed()) return plan_tree_command(*arguments, output);
      return topology.parsed() ? plan_topology_command(*arguments, output)
                               : plan_command(scenario, *arguments, output);
    };
  });
}

}  // namespace triode
