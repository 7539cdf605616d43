#pragma once

#include <optional>
#include <string>

#include "triode/emu_core/fabric/ledger.hpp"

namespace triode {

// If a replay dropped half of its frames or more for one reason: why, and what to do about it.
std::optional<std::string> drop_advice(const Ledger& ledger);

}  // namespace triode
