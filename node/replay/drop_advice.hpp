// Explains to the user why a replay dropped most of its frames.
#pragma once

#include "triode/emu_core/fabric/ledger.hpp"

namespace triode {

// The cause and its remedy, if one drop reason accounts for half of the frames or more.
std::optional<std::string> drop_advice(const Ledger& ledger);

}  // namespace triode
