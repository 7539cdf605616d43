// Public header. Program, the base class of a switch's firmware.
#pragma once

#include <optional>

#include "triode/emu_core/net/datagram.hpp"
#include "triode/packet_threads/packet_thread.hpp"

namespace triode {

// Packets of one flow leave in the order in which they came.
using Flow = Id<struct FlowKind>;

// A switch's firmware. It touches no socket and no system clock, and once it runs it keeps what
// changes in tables, which its threads reach by XTXN.
class Program : public Interface {
 public:
  // Runs on a thread of its own for each packet, but for those that PacketThread::for_burst()
  // takes. An exception drops the packet, and all that was emitted for it.
  virtual Verdict on_packet(PacketThread& thread) = 0;

  // The dispatcher calls these two outside any thread, so they can use no table. Of a burst,
  // flow_of() sees only the first packet.

  [[nodiscard]] virtual Flow flow_of(Port port, const Frame& /*frame*/) const {
    return Flow{port.value()};
  }

  // If a sender's offload merged several of this program's datagrams into the frame: the size of
  // the payload of each but the last, which may be shorter. Each is then a packet of its own.
  [[nodiscard]] virtual std::optional<std::size_t> segment_size(
      const Frame& /*frame*/, const DatagramView& /*view*/) const {
    return std::nullopt;
  }
};

}  // namespace triode
