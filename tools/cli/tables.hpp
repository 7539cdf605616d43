// Reports as people read them.
#pragma once

#include <string>

#include "triode/tools/report/report.hpp"

namespace triode {

std::string switch_table(const Report& report);
std::string worker_table(const Report& report);
std::string demo_table(const Report& report);

}  // namespace triode
