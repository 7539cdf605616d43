// What tables are made of.
#pragma once

#include <string>
#include <vector>

#include "triode/tools/report/report.hpp"

namespace triode {

using Row = std::vector<std::string>;

std::string aligned(const std::vector<Row>& rows);
std::string text(const Report& value);
std::string percent(const Report& share);

}  // namespace triode
