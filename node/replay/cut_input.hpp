// Protects older output files when a command's input capture turns out to be truncated.
#pragma once

#include <string>

#include "triode/platform/files/safe_file.hpp"

namespace triode {

// Call this before committing `outputs`, to keep them from replacing older files. Returns the error
// to report: `cuts`, plus the names that the outputs get instead. Does nothing if `cuts` is empty.
std::optional<std::string> spare_older_outputs(const std::string& cuts,
                                               std::span<SafeFile* const> outputs);

}  // namespace triode
