// A switch's output side, which sends or floods frames to the devices attached to its ports.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "triode/emu_core/fabric/device.hpp"

namespace triode {

class Egress : Pinned {
 public:
  // The device must outlive this.
  void attach(Port port, PortDevice& device);

  // Returns a reason if no port took the frame.
  Refused send(Destination destination, Frame frame);
  void flush();

  [[nodiscard]] bool has(Port port) const;
  [[nodiscard]] std::vector<Port> ports() const;
  [[nodiscard]] std::optional<std::size_t> mtu(Port port) const;
  [[nodiscard]] std::optional<std::size_t> smallest_mtu() const;
  // The switch must have the port.
  [[nodiscard]] ByteSize queue_depth(Port port) const {
    return by_port_[port.value()].device->queue_depth();
  }

 private:
  struct Attachment {
    PortDevice* device = nullptr;
    bool awaits_flush = false;
  };

  Refused send_one(Port port, Frame frame);

  std::vector<Attachment> by_port_;
  std::deque<Port> awaiting_flush_;
};

}  // namespace triode
