#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "triode/tools/switch/appliance.hpp"

namespace triode {

// The switch's counters, in Prometheus's text format.
std::string metrics_text(const Appliance& appliance);

// Answers `GET /metrics`, once an HTTP request's headers have all come.
std::optional<std::string> answer_scrape(std::string_view request,
                                         const std::function<std::string()>& metrics);

}  // namespace triode
