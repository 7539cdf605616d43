#pragma once

#include "triode/tools/cli/commands.hpp"
#include "triode/tools/switch/port_spec.hpp"
#include "triode/tools/switch/recording.hpp"

namespace triode {

std::vector<PortSpec> ports_of(const SwitchArguments& arguments);

// A recording's config stands in for an absent -c, and the other arguments override it.
SwitchConfig config_of(const SwitchArguments& arguments,
                       const std::optional<Recording>& recording = {});

}  // namespace triode
