// Reports as people read them.
#pragma once

#include <string>

#include "triode/tools/report/report.hpp"

namespace triode {

std::string switch_table(const Report& report);
std::string analysis_table(const Report& report);
std::string worker_table(const Report& report);
std::string demo_table(const Report& report);
std::string scenario_table(const Report& report);
std::string sweep_table(const Report& report);
std::string lab_up_table(const Report& report);
std::string lab_down_table(const Report& report);

// For `triode plan`.
std::string plan_table(const Report& report);
std::string comparison_table(const Report& report);
std::string steiner_table(const Report& report);
std::string topology_table(const Report& report);

// For inference in the network.
std::string inference_table(const Report& report);
std::string serving_table(const Report& report);
std::string fibre_table(const Report& report);
std::string requests_table(const Report& report);  // of a scenario

// For `triode ctl`.
std::string plan_change_table(const Report& report);
std::string counters_table(const Report& report);
std::string tables_table(const Report& report);
std::string entries_table(const Report& report);
std::string jobs_table(const Report& report);
std::string health_table(const Report& report);
std::string job_change_table(const Report& report);

}  // namespace triode
