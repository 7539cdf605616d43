#include "triode/tools/cli/switch_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "triode/tools/cli/crash_notice.hpp"

namespace triode {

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
