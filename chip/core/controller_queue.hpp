// The packets that a program has sent to the controller, until that takes them. The queue is
// bounded, so a controller that is slow or dead costs only its own packets.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/net/headers.hpp"

namespace triode {

class ControllerQueue final : public PortDevice {
 public:
  static constexpr std::size_t max_packets = 1024;
  static constexpr ByteSize max_bytes = mebibytes(4);
  // A frame for the controller_port begins with the port that its packet came in by.
  static constexpr Field<std::uint32_t> ingress_port{0};
  static constexpr std::size_t prefix_size = 4;

  struct Packet {
    Port port;
    std::vector<std::uint8_t> bytes;
  };

  Refused send(Frame frame) override;
  Packet take();
  [[nodiscard]] std::size_t size() const { return packets_.size(); }
  // It is called on a program's thread, when the queue stops being empty.
  void on_first_packet(std::function<void()> listener) { listener_ = std::move(listener); }

 private:
  std::deque<Packet> packets_;
  std::size_t bytes_ = 0;
  std::function<void()> listener_;
};

}  // namespace triode
