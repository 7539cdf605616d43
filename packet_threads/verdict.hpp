// Public header. The verdicts that a program returns for its packets.
#pragma once

#include <optional>

#include "triode/emu_core/fabric/port.hpp"

namespace triode {

// What becomes of a packet when its thread ends. By default it is consumed.
class Verdict {
 public:
  constexpr Verdict() = default;
  constexpr explicit Verdict(Destination destination) : destination_{destination} {}
  constexpr explicit Verdict(DropReason reason) : refused_{reason} {}

  [[nodiscard]] constexpr std::optional<Destination> destination() const {
    return destination_.is_nowhere() ? std::nullopt : std::optional{destination_};
  }
  [[nodiscard]] constexpr std::optional<DropReason> drop_reason() const {
    return refused_ ? std::optional{*refused_} : std::nullopt;
  }

 private:
  // Two whole words, so that a verdict travels in registers.
  Refused refused_;
  Destination destination_;
};

constexpr Verdict forward(Port port) { return Verdict{Destination{port}}; }
constexpr Verdict flood_except(Port port) { return Verdict{Destination::all_but(port)}; }
// The packet was meant for the switch, and has done its work.
constexpr Verdict consume() { return {}; }
constexpr Verdict drop(DropReason reason) { return Verdict{reason}; }

}  // namespace triode
