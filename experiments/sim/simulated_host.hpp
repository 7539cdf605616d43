// A simulated host's UDP, at the far end of a switch's port. It knows every MAC address, as they
// follow from the IP addresses, so it needs no ARP.
#pragma once

#include "triode/emu_core/fabric/link.hpp"
#include "triode/emu_core/net/datagram.hpp"
#include "triode/host/app_runner.hpp"

namespace triode {

class SimulatedHost final : public PortDevice {
 public:
  // One app's port on the host.
  class Socket final : public AppSocket {
   public:
    explicit Socket(SimulatedHost& host) : host_{host} {}

    void open(std::uint16_t port, AppRunner& runner) override { port_ = host_.open(port, runner); }
    [[nodiscard]] ByteSize receive_buffer() const override { return mebibytes(1U << 20U); }
    MutableBytes send(const OutgoingDatagram& datagram) override {
      return host_.transmit(port_, datagram);
    }

   private:
    SimulatedHost& host_;
    std::uint16_t port_ = 0;
  };

  struct Context {
    Clock& clock;
    FramePool& frames;
    bool is_strict;  // it checks each datagram as a real host would, as a user's program may err
  };

  SimulatedHost(const Context& context, SwitchAddress address, Ingress& uplink, Port port);

  // The switch calls this with each frame for the host.
  Refused send(Frame frame) override;
  [[nodiscard]] bool may_have_mtu() const override { return false; }

  // Of the datagrams for its address that no app got.
  [[nodiscard]] const DropCounts& dropped() const { return dropped_; }

 private:
  std::uint16_t open(std::uint16_t udp_port, AppRunner& runner);
  MutableBytes transmit(std::uint16_t udp_port, const OutgoingDatagram& datagram);
  [[nodiscard]] Refused flaw_in(const Frame& frame, const DatagramView& view) const;
  void deliver(const Frame& frame);

  FramePool& frames_;
  SwitchAddress address_;
  Ingress& uplink_;
  Port port_;
  bool is_strict_;
  std::map<std::uint16_t, AppRunner*> apps_;  // by UDP port
  std::uint16_t next_free_port_ = 50'000;
  Payload being_filled_;
  DropCounts dropped_;
  std::seed_seq no_seed_;  // nothing here is random
  Link loopback_;
};

}  // namespace triode
