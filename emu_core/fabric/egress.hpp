// A switch's output side, which sends or floods frames to the devices attached to its ports.
#pragma once

#include <optional>
#include <vector>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/fabric/multicast_burst.hpp"

namespace triode {

class Egress : Pinned {
 public:
  explicit Egress(FramePool& frames) : burst_{frames} {}

  // The device must outlive this.
  void attach(Port port, PortDevice& device);
  void attach_controller(PortDevice& device) { controller_ = &device; }
  void detach(Port port);

  // Returns a reason if no port took the frame.
  Refused send(Destination destination, Frame&& frame);
  void flush();

  // Readies the burst for this datagram, and returns false if it cannot leave merged.
  bool address_burst(std::span<const Recipient> recipients, const MulticastDatagram& datagram);
  // Sends the UDP payload of that datagram to its recipients. It waits for others like it, until
  // the next flush(), or until any other frame is sent.
  void add_to_burst(const Frame& body);

  [[nodiscard]] bool has(Port port) const;
  // Also true of a port that has been removed, which a thread may not have heard of yet.
  [[nodiscard]] bool has_known(Port port) const;
  [[nodiscard]] std::vector<Port> ports() const;
  [[nodiscard]] std::optional<std::size_t> mtu(Port port) const;
  [[nodiscard]] std::optional<std::size_t> smallest_mtu() const;
  [[nodiscard]] ByteSize queue_depth(Port port) const {
    return has(port) ? by_port_[port.value()].device->queue_depth() : ByteSize{};
  }

 private:
  struct Attachment {
    PortDevice* device = nullptr;
    bool awaits_flush = false;
    bool was_removed = false;
  };

  Refused send_one(Port port, Frame&& frame);
  PortDevice& device_to_flush(Port port);
  void send_burst();

  std::vector<Attachment> by_port_;
  PortDevice* controller_ = nullptr;
  std::vector<Attachment*> awaiting_flush_;
  std::size_t flushed_ = 0;  // of those
  MulticastBurst burst_;
};

}  // namespace triode
