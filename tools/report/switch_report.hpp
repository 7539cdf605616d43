#pragma once

#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/appliance.hpp"

namespace triode {

Report switch_report(const Appliance& appliance);
Report job_report(const RunningJob& running);
// A list of the above.
Report jobs_report(const Appliance& appliance);

}  // namespace triode
