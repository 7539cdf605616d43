// A simulated host's UDP, at the far end of a switch's port. It knows every MAC address, as they
// follow from the IP addresses, so it needs no ARP.
#pragma once

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/net/datagram.hpp"

namespace triode {

class SimulatedHost final : public PortDevice {
 public:
  using Listener = std::function<void(const Frame& frame, const DatagramView& view)>;

  SimulatedHost(FramePool& frames, SwitchAddress address, Ingress& uplink, Port port)
      : frames_{frames}, address_{address}, uplink_{uplink}, port_{port} {}

  // Listens at a free UDP port, and returns that.
  std::uint16_t listen(Listener listener);
  void listen_at(std::uint16_t udp_port, Listener listener);

  struct Ends {
    std::uint16_t own_port;
    Ipv4Address to;
    std::uint16_t their_port;
    std::optional<MacAddress> label;  // in place of their own MAC address
  };
  void transmit(const Ends& ends, Bytes header, Payload payload, Bytes trailer);

  // The switch calls this with each frame for the host.
  Refused send(Frame frame) override;

  [[nodiscard]] FramePool& frames() const { return frames_; }

 private:
  FramePool& frames_;
  SwitchAddress address_;
  Ingress& uplink_;
  Port port_;
  std::map<std::uint16_t, Listener> listeners_;
  std::uint16_t next_free_port_ = 50'000;
};

}  // namespace triode
