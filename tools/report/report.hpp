#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// What a command prints with --json. docs/commands.md describes each.
using Report = nlohmann::ordered_json;

// An object that holds only the version of the reports' format.
Report new_report();

// Of Triode itself, such as "0.1.0".
std::string triode_version();
// A digest of the library's source files, which tells apart builds of one version.
std::string triode_sources();

// Bytes that are not UTF-8, as a user's names may hold, become U+FFFD.
std::string to_json_text(const Report& report, int indent = -1);

// Rounded to a microsecond.
double reported_milliseconds(Duration duration);
inline double reported_microseconds(Duration duration) {
  return static_cast<double>(duration.count()) / 1000;
}

}  // namespace triode
