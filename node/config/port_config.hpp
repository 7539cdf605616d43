// The config's [[port]] tables.
#pragma once

#include "triode/emu_core/fabric/link.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

inline constexpr Range<std::size_t> mtu_range{576, 65'535};
inline constexpr ByteSize max_queue = mebibytes(256);

// The link, with whichever of `rate`, `queue`, `delay`, `jitter`, `loss` and `ecn_threshold` the
// table has.
LinkSettings read_link(const Settings& table, LinkSettings link);

struct PortConfig {
  // With each "key=value" of the settings that can change while a switch runs. Throws an
  // InputError.
  [[nodiscard]] PortConfig with(std::span<const std::string> changes) const;
  [[nodiscard]] bool shapes(Direction direction) const {
    return !link.is_ideal() && only.value_or(direction) == direction;
  }

  std::optional<std::string> interface;  // as after the @ of -i
  LinkSettings link;
  std::optional<ByteSize> inbound_queue;           // if it is not the link's
  std::optional<Direction> only = Direction::out;  // none for both
  std::optional<std::size_t> mtu;
  bool is_up = true;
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
