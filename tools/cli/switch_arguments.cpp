#include "triode/tools/cli/switch_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "triode/tools/cli/crash_notice.hpp"
#include "triode/tools/plan/plan_file.hpp"
#include "triode/tools/scenario/node_config.hpp"

namespace triode {
namespace {

// The plan's routes go by its own numbers for the ports.
void require_ports_of(NodeId node, const Topology& topology, const SwitchArguments& arguments) {
  const std::vector<PortSpec> given = ports_of(arguments);
  std::string cabling;
  bool is_short = false;
  for (std::size_t number = 1; number <= topology.sockets(node).size(); ++number) {
    is_short = is_short || std::ranges::count(given, Port{number}, &PortSpec::port) == 0;
    cabling += fmt::format("{}{} to {}", number > 1 ? ", " : "", number,
                           topology.name(topology.socket(node, Port{number}).peer));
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

  SwitchConfig config = SwitchConfig::load(source);
  for (const std::string& warning : config.warnings) log_warning(warning);
  if (const auto* own = std::get_if<OwnProgram>(&config.program)) {
    if (is_recorded && !arguments.program) {
      throw InputError{fmt::format(
          "the capture was made with the program {}, and a capture cannot have code run; if you "
          "trust that library, give it with --program",
          to_json_text(own->library.string()))};
    }
    announce_crashes();
  }
  const bool policy_is_given = std::ranges::any_of(
      arguments.overrides, [](const std::string& each) { return each.starts_with("job.policy="); });
  for (const JobConfig& job : config.jobs) {
    if (job.mitigation.policy != PolicyKind::own) continue;
    if (is_recorded && !policy_is_given) {
      throw InputError{fmt::format(
          "the capture was made with the policy {}, and a capture cannot have code run; if you "
          "trust that library, give it with --set job.policy=FILE.so",
          to_json_text(job.policy_name()))};
    }
    announce_crashes();
  }
  return config;
}

}  // namespace triode
