#pragma once

#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/appliance.hpp"

namespace triode {

Report switch_report(const Appliance& appliance);
// Lists of the jobs for which the switch has each role. Every partial can copy too.
Report jobs_report(const Appliance& appliance, std::optional<JobId> only = {});
Report partials_report(const Appliance& appliance, std::optional<JobId> only = {});
Report copiers_report(const Appliance& appliance, std::optional<JobId> only = {});

}  // namespace triode
