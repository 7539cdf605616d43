#pragma once

#include <span>
#include <string>

#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/appliance.hpp"

namespace triode {

struct ReportedPort {
  Port port;
  std::string source;
  const PortDevice& device;
};

Report switch_report(ProgramKind program, const Chip& chip, std::span<const ReportedPort> ports,
                     std::span<const RunningJob> jobs);

}  // namespace triode
