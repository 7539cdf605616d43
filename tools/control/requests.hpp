// Both ends of `triode ctl`. A request is one line of JSON, and its answer is a report.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "triode/aggregation/roles/baton.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

class Appliance;

struct ControlRequest {
  std::string command;
  std::optional<std::uint32_t> job;
  std::optional<std::string> table;
  std::size_t first_slot = 0;
  std::vector<std::string> settings;  // each "key=value"
  // For the requests that apply a plan.
  std::string text;
  Baton baton;
  Duration patience{};
};

Report baton_report(const Baton& baton);
Baton baton_from(const Report& report);

// Asks the switch at the socket. A table comes whole, though page by page and so not from one
// instant. What the switch refuses is an InputError.
Report send_request(const std::filesystem::path& socket, ControlRequest request);

// Carries out a request, once its whole line has come.
std::optional<std::string> answer_request(std::string_view received, Appliance& appliance);

}  // namespace triode
