#include "triode/tools/report/report.hpp"

#include <nlohmann/json.hpp>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {

Report new_report() { return {{"version", 1}}; }

std::string to_json_text(const Report& report, int indent) {
  return report.dump(indent, ' ', false, Report::error_handler_t::replace);
}

double reported_milliseconds(Duration duration) {
  return in_milliseconds(std::chrono::round<std::chrono::microseconds>(duration));
}

}  // namespace triode
