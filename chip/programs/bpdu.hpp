// The messages of the Spanning Tree Protocol (IEEE 802.1D-1998, clause 9).
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "triode/emu_core/net/headers.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

inline constexpr MacAddress stp_group{{0x01, 0x80, 0xC2, 0x00, 0x00, 0x00}};

// A bridge's priority in the top 16 bits, and its MAC address below.
using BridgeId = std::uint64_t;

// What a port offers as the way to the root. The lower is the better.
struct PriorityVector {
  BridgeId root = 0;
  std::uint32_t cost = 0;
  BridgeId bridge = 0;
  std::uint16_t port = 0;

  auto operator<=>(const PriorityVector&) const = default;
};

struct Bpdu {
  using Ticks = std::chrono::duration<std::uint16_t, std::ratio<1, 256>>;

  // The root's, which every bridge of the tree uses.
  struct Timers {
    Ticks max_age{}, hello_time{}, forward_delay{};
  };

  // Nothing, unless the frame is one of the two kinds. Those of RSTP are not: a bridge that sends
  // them falls back to these when it hears ours.
  static std::optional<Bpdu> parse(const EthernetView& frame);
  [[nodiscard]] std::vector<std::uint8_t> frame(MacAddress source) const;

  PriorityVector offer;
  Ticks message_age{};
  Timers timers;
  bool is_notice = false;  // of a change in the topology; it has no other field
  bool topology_change = false;
  bool acknowledges_notice = false;
};

}  // namespace triode
