#include "triode/node/replay/cut_input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace triode {

std::optional<std::string> spare_older_outputs(const std::string& cuts,
                                               std::span<SafeFile* const> outputs) {
  if (cuts.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (SafeFile* output : outputs) {
    if (const auto name = output->divert_to_partial_name()) names.push_back(name->string());
  }
  if (names.empty()) return cuts;
  return fmt::format("{}; older output is kept, and what the whole frames gave is in {}", cuts,
                     fmt::join(names, ", "));
}

}  // namespace triode
