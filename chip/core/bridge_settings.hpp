// Public header. The learning bridge's settings, from a config's [bridge] and [[route]] tables.
#pragma once

#include <chrono>
#include <vector>

#include "triode/emu_core/fabric/port.hpp"
#include "triode/emu_core/net/address.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

struct StaticRoute {
  MacAddress station;
  Port port;
};

struct BridgeSettings {
  Duration ageing = std::chrono::seconds{300};
  std::size_t stations = 65'536;  // frames to stations beyond this many are flooded
  // Static routes apply in every VLAN. A bridge that has any does no learning.
  std::vector<StaticRoute> routes;
  // Flooded frames neither enter nor leave by these ports.
  std::vector<Port> blocked_ports;
  // Whether a frame for a known station may leave by the port that it came in by.
  bool hairpin = false;
};

}  // namespace triode
