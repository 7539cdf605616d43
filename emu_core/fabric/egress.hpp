#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "triode/emu_core/fabric/port.hpp"

namespace triode {

// Where a frame goes: to one port, or to every port but one.
struct Destination {
  static constexpr Destination only(Port port) { return {.port = port, .inverted = false}; }
  static constexpr Destination all_but(Port port) { return {.port = port, .inverted = true}; }
  static constexpr Destination all() { return all_but(Port{0}); }

  Port port;
  bool inverted = false;
};

// A switch's ports, as seen from inside.
class Egress : Pinned {
 public:
  // The device must outlive this.
  void attach(Port port, PortDevice& device);

  // Returns a reason if no port took the frame.
  std::optional<DropReason> send(Destination destination, Frame frame);
  void flush();

  [[nodiscard]] std::optional<std::size_t> mtu(Port port) const;
  [[nodiscard]] std::optional<std::size_t> smallest_mtu() const;

 private:
  struct Attachment {
    PortDevice* device = nullptr;
    bool awaits_flush = false;
  };

  [[nodiscard]] bool has(Port port) const;
  std::optional<DropReason> send_one(Port port, Frame frame);

  std::vector<Attachment> by_port_;
  std::deque<Port> awaiting_flush_;
};

}  // namespace triode
