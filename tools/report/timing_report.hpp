#pragma once

#include "triode/chip/switch.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

// The use of threads and engines, and packets' latency.
Report timing_report(const ChipTiming& timing, std::size_t pool_size);

}  // namespace triode
