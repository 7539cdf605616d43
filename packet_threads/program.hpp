#pragma once

#include <optional>

#include "triode/emu_core/net/datagram.hpp"
#include "triode/packet_threads/reorder.hpp"
#include "triode/packet_threads/thread.hpp"
#include "triode/packet_threads/verdict.hpp"

namespace triode {

// A switch's firmware. It touches no socket and no system clock, and once it runs it keeps what
// changes in tables, which its threads reach by XTXN.
class Program : public Interface {
 public:
  // Runs on a thread of its own for each packet. An exception drops the packet.
  virtual Verdict on_packet(PacketThread& thread) = 0;

  // Dispatch asks these two before a packet has a thread, so they can use no table.

  [[nodiscard]] virtual Flow flow_of(Port port, const Frame& /*frame*/) const {
    return Flow{port.value()};
  }

  // If a sender's offload merged several of this program's datagrams into the frame: the size of
  // the payload of each but the last, which may be shorter. Each then gets its own thread.
  [[nodiscard]] virtual std::optional<std::size_t> segment_size(
      const Frame& /*frame*/, const DatagramView& /*view*/) const {
    return std::nullopt;
  }
};

}  // namespace triode
