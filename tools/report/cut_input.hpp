#pragma once

#include <span>
#include <string>

#include "triode/emu_core/files/safe_file.hpp"

namespace triode {

// For a command whose input was cut short, before it commits its outputs: keeps those from
// replacing older files. Returns the error to report, which is `cuts` and where the outputs go.
std::string spare_older_outputs(const std::string& cuts, std::span<SafeFile* const> outputs);

}  // namespace triode
