#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/config.hpp"
#include "triode/tools/switch/port_spec.hpp"

namespace triode {

struct ReplayPlan {
  std::vector<PortSpec> inputs;
  std::uint32_t least_ports = 2;
  Duration linger{};  // how long timers go on after the last frame
  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> trace;
  std::function<void(Port, const Frame&)> on_frame_out;
};

// Plays captures through a switch in virtual time, merged by their timestamps. An input that is
// cut short ends there: the output is still complete, and the report has an `error`.
Report replay(SwitchConfig config, const ReplayPlan& plan);

}  // namespace triode
