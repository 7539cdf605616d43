// Public header. The learning bridge's settings, from a config's [bridge] and [[route]] tables.
#pragma once

#include <bitset>
#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "triode/emu_core/fabric/port.hpp"
#include "triode/emu_core/net/address.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

struct StaticRoute {
  MacAddress station;
  Port port;
};

// An access port has only its native VLAN. A trunk has others too, which it sends with a tag.
struct PortVlans {
  static constexpr std::uint16_t max_id = 4094;

  [[nodiscard]] bool carries(std::uint16_t vlan) const { return vlan == native || tagged[vlan]; }

  std::optional<std::uint16_t> native = 1;  // with none, frames that have no tag are dropped
  std::bitset<4096> tagged;
};

struct BridgePort {
  PortVlans vlans;
  std::uint32_t stp_cost = 2;       // that of 10 Gbit/s
  std::uint8_t stp_priority = 128;  // a multiple of 16
};

struct StpSettings {
  std::uint16_t priority = 32'768;
  // With the priority, it makes the bridge's id. By default it is the switch's own.
  std::optional<MacAddress> mac;
  Duration hello_time = std::chrono::seconds{2};
  Duration max_age = std::chrono::seconds{20};
  Duration forward_delay = std::chrono::seconds{15};
};

struct BridgeSettings {
  [[nodiscard]] const BridgePort& of(Port port) const {
    const auto own = ports.find(port);
    return own != ports.end() ? own->second : usual_port;
  }

  Duration ageing = std::chrono::seconds{300};
  std::size_t stations = 65'536;  // frames to stations beyond this many are flooded
  // Static routes apply in every VLAN. A bridge that has any does no learning.
  std::vector<StaticRoute> routes;
  // Flooded frames neither enter nor leave by these ports.
  std::vector<Port> blocked_ports;
  // Whether a frame for a known station may leave by the port that it came in by.
  bool hairpin = false;
  std::optional<StpSettings> stp;
  // If not, every port carries every VLAN, and tags pass unchanged.
  bool filters_vlans = false;
  BridgePort usual_port;
  std::map<Port, BridgePort> ports;
};

}  // namespace triode
