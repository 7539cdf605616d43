// Public header. A config's [bridge] and [[route]].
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
  std::size_t stations = 65'536;  // frames for any more are flooded
  // They hold in every VLAN. A bridge that has any learns nothing.
  std::vector<StaticRoute> routes;
  // Floods neither enter nor leave by these.
  std::vector<Port> blocked_ports;
  // Whether a frame for a known station may leave by the port that it came in by.
  bool hairpin = false;
};

}  // namespace triode
