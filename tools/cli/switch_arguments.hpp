// The arguments that `run` and `replay` share.
#pragma once

#include "triode/node/config/port_spec.hpp"
#include "triode/node/recording/recording.hpp"

namespace triode {

struct SwitchArguments {
  std::optional<std::string> config;
  std::vector<std::string> overrides;
  std::optional<std::string> program;
  std::vector<std::string> ports;
  std::optional<std::string> commands;
  std::optional<std::string> trace;
  std::optional<std::string> capture;
  std::optional<std::string> events;
  std::optional<std::string> plan;
  std::string node;
};

// `source` is the help's word for what feeds a port.
void add_switch_options(CLI::App& command, SwitchArguments& arguments, const std::string& source);

std::vector<PortSpec> ports_of(const SwitchArguments& arguments);

// A recording's config stands in for an absent -c, and the other arguments override it.
SwitchConfig config_of(const SwitchArguments& arguments,
                       const std::optional<Recording>& recording = {});

}  // namespace triode
