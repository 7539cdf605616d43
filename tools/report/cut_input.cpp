#include "triode/tools/report/cut_input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace triode {

std::string spare_older_outputs(const std::string& cuts, std::span<SafeFile* const> outputs) {
  std::vector<std::string> names;
  for (SafeFile* output : outputs) {
    if (const auto name = output->spare_older()) names.push_back(name->string());
  }
  if (names.empty()) return cuts;
  return fmt::format("{}; older output is kept, and what the whole frames gave is in {}", cuts,
                     fmt::join(names, ", "));
}

}  // namespace triode
