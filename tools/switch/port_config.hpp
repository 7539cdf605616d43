// The config's [[port]] tables.
#pragma once

#include <map>
#include <optional>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/fabric/link.hpp"
#include "triode/emu_core/files/settings.hpp"

namespace triode {

struct PortConfig {
  [[nodiscard]] bool shapes(Direction direction) const {
    return !link.is_ideal() && only.value_or(direction) == direction;
  }

  LinkSettings link;
  std::optional<Direction> only = Direction::out;  // none for both
  std::optional<std::size_t> mtu;
};

struct PortConfigs {
  // Throws an InputError.
  static PortConfigs read(const Settings& file);

  [[nodiscard]] const PortConfig& of(Port port) const {
    const auto own = by_port.find(port);
    return own != by_port.end() ? own->second : usual;
  }

  PortConfig usual;
  std::map<Port, PortConfig> by_port;
};

}  // namespace triode
