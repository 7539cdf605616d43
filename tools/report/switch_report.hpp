#pragma once

#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/appliance.hpp"

namespace triode {

Report switch_report(const Appliance& appliance);
// Lists of the jobs whose root this is, and of those for which it is a partial.
Report jobs_report(const Appliance& appliance, std::optional<JobId> only = {});
Report partials_report(const Appliance& appliance, std::optional<JobId> only = {});

}  // namespace triode
