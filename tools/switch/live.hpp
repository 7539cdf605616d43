#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/config.hpp"
#include "triode/tools/switch/port_spec.hpp"

namespace triode {

struct LivePlan {
  std::vector<PortSpec> ports;
  Duration patience{};  // for the interfaces to come up
  std::optional<std::filesystem::path> trace;
  std::optional<std::filesystem::path> control_socket;
  std::optional<std::uint16_t> metrics_port;
};

// Runs a switch on interfaces until SIGINT or SIGTERM.
Report run_live(const SwitchConfig& config, const LivePlan& plan);

}  // namespace triode
