// The options of the commands that take a scenario, and of the lab.
#pragma once

#include "triode/tools/cli/options/helpers.hpp"

namespace triode {

inline void add_attach_options(CLI::App& command, Attachment& attachment) {
  const auto option = options_of(command);
  option("--pid", attachment.pid, "PID", "A process in the container")
      ->transform(from(1, INT32_MAX));
  option("--netns", attachment.network_namespace, "NAME|PATH", "Or its network namespace");
  option("-i,--interface", attachment.interface, "NAME", "The new interface, for the switch's -i")
      ->required();
  option("--address", attachment.addresses, "ADDRESS/LENGTH", "The container's, IPv4 or IPv6");
  option("--name", attachment.inside_name, "NAME",
         "The interface in the container; by default eth1");
  option("--mtu", attachment.mtu, "N", "By default 1500")->transform(from(576, 65'535));
}

// A flag that stands for --set key=VALUE.
inline void add_shorthand(CLI::App& command, ScenarioArguments& arguments, const std::string& flag,
                          const std::string& key, const std::string& type,
                          const std::string& help) {
  const auto set = [&arguments, key](const std::string& value) {
    arguments.overrides.push_back(key + '=' + value);
  };
  command.add_option_function<std::string>(flag, set, help)->option_text(type);
}

inline void add_scenario_options(CLI::App& command, ScenarioArguments& arguments,
                                 bool runs_it = true) {
  const auto option = options_of(command);
  option("FILE", arguments.file, " ", "The scenario, in TOML")->required(runs_it);
  option("--set", arguments.overrides, "KEY=VALUE",
         "Override a key, such as job.policy=wait, or job.2.policy=wait for the second job")
      ->allow_extra_args(false);
  add_shorthand(command, arguments, "--seed", "seed", "N", "Short for --set seed=N");
  if (!runs_it) return;
  add_shorthand(command, arguments, "--plan", "plan", "FILE.json|ALGORITHM",
                "Who aggregates what; by default dina, or on one switch racks");
}

inline void add_sweep_options(CLI::App& command, SweepArguments& arguments) {
  const auto option = options_of(command);
  option("--vary", arguments.axes, "KEY=A,B,...", "Try each value; with several, every combination")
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

inline void add_plot_options(CLI::App& command, PlotRequest& request) {
  const auto option = options_of(command);
  option("FOLDER", request.results, " ",
         "A sweep's results; or a report of `sim`, `infer` or `serving`, from --json")
      ->required();
  option("--x", request.x, "KEY",
         "The varied key along the axis; by default, the last that has numbers");
  option("--y", request.y, "COLUMN",
         "What to show above the gradients kept; by default iteration_ms");
  option("--by", request.by, "KEY",
         "The varied key that has a line for each value; by default the policy");
  option("-o,--output", request.output, "FILE.png|.pdf",
         "By default FOLDER/figure.png; the timeline goes beside it");
}

// What `triode lab` will do, once its arguments are parsed.
using Action = std::function<int()>;

inline void add_lab_commands(CLI::App& lab, ScenarioArguments& scenario, Action& chosen,
                             Output output) {
  const auto standing = std::make_shared<StandingLabArguments>();
  const auto attachment = std::make_shared<Attachment>();
  const auto action = [&](const std::string& name, const std::string& purpose,
                          const std::string& example, const Action& act) -> CLI::App& {
    return *add_command(lab, name, purpose, "triode lab " + name + example)
                .callback([&chosen, act] { chosen = act; });
  };
  CLI::App& run = action("run", "Run a scenario live, in network namespaces", " scenario.toml",
                         [&scenario, output] { return lab_run_command(scenario, output); });
  CLI::App& up = action(
      "up", "Build a scenario's network and switches, and leave them standing", " scenario.toml",
      [&scenario, standing, output] { return lab_up_command(scenario, *standing, output); });
  CLI::App& exec =
      action("exec", "Run a command on a node of the standing lab", " h1 -- ping 10.0.0.2",
             [standing] { return lab_exec_command(*standing); });
  CLI::App& down = action("down", "Remove the standing lab, and end what runs in it", "",
                          [standing, output] { return lab_down_command(*standing, output); });
  for (CLI::App* command : {&run, &up}) {
    add_scenario_options(*command, scenario);
    options_of (*command)("--capture", scenario.capture, "FILE.pcapng",
                          "Record the first job's root, or the first model's switch");
  }
  for (CLI::App* command : {&up, &exec, &down}) {
    options_of (*command)("--name", standing->name, "NAME", "For more than one lab at a time");
  }
  options_of(exec)("HOST", standing->node, " ", "A host, or a switch")->required();
  options_of(exec)("COMMAND", standing->command, "...", "After --")->required();
  add_attach_options(action("attach", "Cable a running container to a switch's port",
                            " --pid 4242 -i p1 --address 10.0.0.1/24",
                            [attachment, output] { return attach_command(*attachment, output); }),
                     *attachment);
  const auto interface = std::make_shared<std::string>();
  options_of(
      action("prepare", "On a host, turn off the offloads that this kernel hides from a switch",
             " -i eth0", [interface, output] { return prepare_command(*interface, output); }))(
      "-i,--interface", *interface, "NAME", "The host's end of its link to the switch")
      ->required();
}

}  // namespace triode
