#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/config.hpp"
#include "triode/tools/switch/port_spec.hpp"

namespace triode {

// Plays captures through a switch in virtual time, merged by their timestamps. An input that is
// cut short ends there: the output is still complete, and the report has an `error`.
Report replay(SwitchConfig config, std::span<const PortSpec> inputs,
              const std::optional<std::filesystem::path>& output);

}  // namespace triode
