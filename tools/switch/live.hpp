#pragma once

#include <span>

#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/config.hpp"
#include "triode/tools/switch/port_spec.hpp"

namespace triode {

// Runs a switch on interfaces until SIGINT or SIGTERM. Waits `patience` for them to come up.
Report run_live(const SwitchConfig& config, std::span<const PortSpec> ports, Duration patience);

}  // namespace triode
