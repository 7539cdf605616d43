#include "triode/tools/cli/switch_arguments.hpp"

#include "triode/experiments/plans/plan_file.hpp"
#include "triode/experiments/scenario/node_config.hpp"
#include "triode/node/programs/catalogue.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/crash_notice.hpp"

namespace triode {
namespace {

// The plan's routes go by its own numbers for the ports.
void require_ports_of(NodeId node, const Topology& topology, const SwitchArguments& arguments) {
  const std::vector<PortSpec> given = ports_of(arguments);
  std::string cabling;
  bool is_short = false;
  for (std::size_t number = 1; number <= topology.link_ends(node).size(); ++number) {
    is_short = is_short || std::ranges::count(given, Port{number}, &PortSpec::port) == 0;
    cabling += fmt::format("{}{} to {}", number > 1 ? ", " : "", number,
                           topology.name(topology.link_end(node, Port{number}).peer));
  }
  const std::string ports =
      fmt::format("in the plan, the ports of '{}' lead: {}", topology.name(node), cabling);
  if (is_short) throw InputError{ports + "; give an -i for each"};
  log_note(ports);
}

SettingsText config_from_plan(const std::string& path, const SwitchArguments& arguments) {
  const PlanFile file{path};
  Scenario scenario = file.scenario();
  const Topology& topology = scenario.topology();
  const NodeId node =
      parse_flag("--node", arguments.node, std::bind_front(&Topology::named, &topology));
  if (std::ranges::count(nodes_with_firmware(scenario), node) == 0) {
    throw InputError{fmt::format("--node: '{}' is neither a switch with links nor a job's server",
                                 arguments.node)};
  }
  require_ports_of(node, topology, arguments);
  return {
      .name = fmt::format("the config of {} in {}", arguments.node, path),
      .text = node_config(scenario, file.roles_in(scenario, scenario.warnings), node, Links::real)};
}

}  // namespace

void add_switch_options(CLI::App& command, SwitchArguments& arguments, const std::string& source) {
  const auto option = options_of(command);
  // In replay, a word after an option's value is the capture.
  const bool is_live = source == "INTERFACE";
  option("-i,--interface", arguments.ports, "PORT@" + source,
         "A port, from 1, and what feeds it; give one for each port")
      ->allow_extra_args(is_live);
  option("-c,--config", arguments.config, "FILE", "The switch's address and jobs, in TOML");
  option("--set", arguments.overrides, "KEY=VALUE",
         "Override a key of the config, such as job.policy=wait")
      ->allow_extra_args(is_live);
  option(
      "--program", arguments.program, "NAME|FILE.so|FILE.cpp",
      "wire, bridge (the default), aggregate (with a job), lightning (with a model), or your own");
  option("--commands", arguments.commands, "FILE",
         "Write the program's tables first, as `triode ctl load` would");
  option("--trace", arguments.trace, "FILE.json", "Write a timeline of the threads, for Perfetto");
  option("--capture", arguments.capture, "FILE.pcapng",
         "Record every port, both ways, with the config");
  option("--events", arguments.events, "FILE.csv", "Write who straggled, as `analyze --csv` does");
}

std::vector<PortSpec> ports_of(const SwitchArguments& arguments) {
  std::vector<PortSpec> ports(arguments.ports.size());
  std::ranges::transform(arguments.ports, ports.begin(), PortSpec::parse);
  return ports;
}

SwitchConfig config_of(const SwitchArguments& arguments,
                       const std::optional<Recording>& recording) {
  const bool is_recorded = recording && !arguments.config;
  ConfigSource source = is_recorded ? recording->config : ConfigSource{.file = arguments.config};
  if (source.file) source.text = SettingsText::read(*source.file);
  if (arguments.plan) source.text = config_from_plan(*arguments.plan, arguments);
  source.plan = arguments.plan;
  source.overrides.insert(source.overrides.end(), arguments.overrides.begin(),
                          arguments.overrides.end());
  if (arguments.program) source.program = arguments.program;

  SwitchConfig config = load_switch_config(source);
  if (arguments.commands) config.files.add_input(config.commands.emplace(*arguments.commands));
  log_warnings(config.warnings);
  const bool policy_is_given = std::ranges::any_of(
      arguments.overrides, [](const std::string& each) { return each.starts_with("job.policy="); });
  for (const auto& [kind, name] : config.program.user_code) {
    const bool is_policy = kind == UserCode::Kind::policy;
    if (is_recorded && !(is_policy ? policy_is_given : arguments.program.has_value())) {
      throw InputError{fmt::format(
          "the capture was made with the {} {}, and a capture cannot have code run; if you trust "
          "that library, give it with {}",
          is_policy ? "policy" : "program", to_json_text(name),
          is_policy ? "--set job.policy=FILE.so" : "--program")};
    }
    announce_crashes();
  }
  return config;
}

}  // namespace triode
