// The config's [[port]] tables.
#pragma once

#include "triode/emu_core/fabric/link.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

inline constexpr Range<std::size_t> mtu_range{576, 65'535};
inline constexpr ByteSize max_queue = mebibytes(256);

// The link, with whichever of `rate`, `queue`, `delay`, `jitter` and `loss` the table has.
LinkSettings read_link(const Settings& table, LinkSettings link);

struct PortConfig {
  [[nodiscard]] bool shapes(Direction direction) const {
    return !link.is_ideal() && only.value_or(direction) == direction;
  }

  LinkSettings link;
  std::optional<ByteSize> inbound_queue;           // if it is not the link's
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
