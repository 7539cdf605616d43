// `triode lab` and its subcommands.

#include "triode/experiments/apps/try_out.hpp"
#include "triode/experiments/lab/attach.hpp"
#include "triode/experiments/lab/live_run.hpp"
#include "triode/pcap_io/files/capture_name.hpp"
#include "triode/platform/system/installation.hpp"
#include "triode/tools/cli/crash_notice.hpp"
#include "triode/tools/cli/scenario_arguments.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

struct LabArguments : ScenarioArguments {
  std::string name = PersistentLab::default_name;
  std::optional<std::string> capture, recorded;
  std::string node;
  std::vector<std::string> command;
};

LabOptions lab_options(const LabArguments& arguments, const Scenario& scenario, Output output) {
  LabOptions options{.triode = this_command()};
  if (arguments.recorded && !arguments.capture)
    throw InputError{"--node says where --capture looks; add that"};
  if (scenario.has_user_code()) announce_crashes();
  try_out_user_code(
      scenario, [output](const std::string& error) { print_failure(error, output, exit_failed); });
  if (!arguments.capture) return options;
  options.node = arguments.recorded;
  arguments.inputs(scenario).add_output("--capture", *arguments.capture);
  check_recording_name("--capture", *arguments.capture);
  options.capture = absolute_path(*arguments.capture);
  return options;
}

int lab_run_command(const LabArguments& arguments, Output output) {
  Scenario scenario = arguments.load();
  const LabOptions options = lab_options(arguments, scenario, output);
  return print_with_warnings(run_in_lab(scenario, roles_for(scenario), options), output,
                             scenario_table);
}

int lab_up_command(const LabArguments& arguments, Output output) {
  Scenario scenario = arguments.load();
  const Roles roles = roles_for(scenario);
  log_warnings(scenario.warnings);
  return print(PersistentLab{arguments.name}.bring_up(scenario, roles,
                                                      lab_options(arguments, scenario, output)),
               output, lab_up_table);
}

int lab_exec_command(const LabArguments& arguments, Output /*output*/) {
  PersistentLab{arguments.name}.execute(arguments.node, arguments.command);
}

int lab_down_command(const LabArguments& arguments, Output output) {
  return print(PersistentLab{arguments.name}.take_down(), output, lab_down_table);
}

int attach_command(const AttachOptions& options, Output output) {
  return print(attach(options), output, [](const AttachReport& cabled) {
    return fmt::format("{0} in the container is cabled to {1}; a switch takes it as -i PORT@{1}\n",
                       cabled.name, cabled.interface);
  });
}

int prepare_command(const AttachOptions& options, Output output) {
  return print(prepare_interface(options.interface), output, [](const PrepareReport& prepared) {
    return prepared.turned_off.empty()
               ? std::string{"nothing had to be turned off\n"}
               : fmt::format("turned off: {}\n", fmt::join(prepared.turned_off, ", "));
  });
}

void add_attach_options(CLI::App& command, AttachOptions& attachment) {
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

}  // namespace

void add_lab_command(CLI::App& app, Commands& commands) {
  CLI::App& lab = *Commands::add(app, "lab", "Build a testbed", "triode lab run scenario.toml")
                       .require_subcommand(1);
  const auto add = [&](const std::string& name, const std::string& purpose,
                       const std::string& example, auto action, auto& given) -> CLI::App& {
    return commands.add(lab, name, purpose, "triode lab " + name + example, action, given);
  };
  auto& arguments = commands.make_arguments<LabArguments>();
  CLI::App& run = add("run", "Run a scenario live, in network namespaces", " scenario.toml",
                      lab_run_command, arguments);
  CLI::App& up = add("up", "Build a scenario's network and switches, and leave them standing",
                     " scenario.toml", lab_up_command, arguments);
  CLI::App& exec = add("exec", "Run a command on a node of the standing lab",
                       " h1 -- ping 10.0.0.2", lab_exec_command, arguments);
  CLI::App& down = add("down", "Remove the standing lab, and end what runs in it", "",
                       lab_down_command, arguments);
  for (CLI::App* command : {&run, &up}) {
    add_scenario_options(*command, arguments);
    options_of (*command)("--capture", arguments.capture, "FILE.pcapng",
                          "Record every port of one switch");
    options_of (*command)(
        "--node", arguments.recorded, "NAME",
        "That switch; by default the first job's root, or the first with your program");
  }
  for (CLI::App* command : {&up, &exec, &down}) {
    options_of (*command)("--name", arguments.name, "NAME", "For more than one lab at a time");
  }
  options_of(exec)("HOST", arguments.node, " ", "A host, or a switch")->required();
  options_of(exec)("COMMAND", arguments.command, "...", "After --")->required();

  auto& container = commands.make_arguments<AttachOptions>();
  add_attach_options(add("attach", "Cable a running container to a switch's port",
                         " --pid 4242 -i p1 --address 10.0.0.1/24", attach_command, container),
                     container);
  CLI::App& prepare =
      add("prepare", "On a host, turn off the offloads that this kernel hides from a switch",
          " -i eth0", prepare_command, container);
  options_of(prepare)("-i,--interface", container.interface, "NAME",
                      "The host's end of its link to the switch")
      ->required();
}

}  // namespace triode
