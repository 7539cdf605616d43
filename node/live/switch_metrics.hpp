// A switch's counters, for Prometheus.
#pragma once

#include "triode/node/switch/switch_node.hpp"

namespace triode {

// Answers `GET /metrics`. Returns nothing until all of the request's headers have arrived.
std::optional<std::string> answer_scrape(std::string_view request, const SwitchNode& node);

}  // namespace triode
