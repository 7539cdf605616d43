#pragma once

#include <variant>

#include "triode/emu_core/fabric/egress.hpp"
#include "triode/emu_core/fabric/ledger.hpp"

namespace triode {

struct Consumed {};

// What becomes of a packet when its thread ends.
using Verdict = std::variant<Destination, Consumed, DropReason>;

constexpr Verdict forward(Port port) { return Destination::only(port); }
constexpr Verdict flood_except(Port port) { return Destination::all_but(port); }
// The packet was meant for the switch, and has done its work.
constexpr Verdict consume() { return Consumed{}; }
constexpr Verdict drop(DropReason reason) { return reason; }

}  // namespace triode
