#pragma once

#include <optional>
#include <string>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/time/event_loop.hpp"
#include "triode/pcap_io/interface.hpp"
#include "triode/pcap_io/packet_ring.hpp"
#include "triode/pcap_io/packet_sender.hpp"

namespace triode {

// A port on a Linux interface. It follows the interface's MTU, and comes back unaided after the
// link goes down, or the interface is deleted and made again.
class LivePort final : public PortDevice {
 public:
  // The interface must exist and be up. Throws a RunError.
  LivePort(EventLoop& loop, FramePool& frames, Ingress& ingress, Port port, std::string interface);

  std::optional<DropReason> send(Frame frame) override;
  void flush() override;
  [[nodiscard]] std::optional<std::size_t> mtu() const override { return state_.mtu; }

  // Brings the count of the kernel's drops up to date.
  void collect_kernel_drops();

 private:
  struct Connection {
    Connection(LivePort& port, int interface_index);

    PacketRing ring;
    PacketSender sender;
    Watch watch;
  };

  void receive_batch();
  void supervise();
  void follow_interface();
  void disconnect();
  std::optional<VirtioHeader> plan(const Frame& frame);
  DropReason refuse(DropReason reason);

  EventLoop& loop_;
  FramePool& frames_;
  Ingress& ingress_;
  Port port_;
  std::string interface_;
  InterfaceProbe probe_;
  InterfaceState state_;
  std::optional<Connection> connection_;
  BoundedQueue<PlannedFrame> queue_;
  Alarm supervision_;
  Alarm retry_;
};

}  // namespace triode
