// Public header. Program, the base class of a switch's firmware, and the verdicts that it returns.
#pragma once

#include <optional>

#include "triode/emu_core/net/datagram.hpp"
#include "triode/packet_threads/packet_thread.hpp"

namespace triode {

// What becomes of a packet when its thread ends. By default it is consumed.
class Verdict {
 public:
  constexpr Verdict() = default;
  constexpr explicit Verdict(Destination destination) : destination_{destination} {}
  constexpr explicit Verdict(DropReason reason) : refused_{reason} {}

  [[nodiscard]] constexpr std::optional<Destination> destination() const {
    return destination_.is_nowhere() ? std::nullopt : std::optional{destination_};
  }
  [[nodiscard]] constexpr std::optional<DropReason> drop_reason() const {
    return refused_ ? std::optional{*refused_} : std::nullopt;
  }

 private:
  // Two whole words, so that a verdict travels in registers.
  Refused refused_;
  Destination destination_;
};

constexpr Verdict forward(Port port) { return Verdict{Destination{port}}; }
constexpr Verdict flood_except(Port port) { return Verdict{Destination::all_but(port)}; }
// The packet was meant for the switch, and has done its work.
constexpr Verdict consume() { return {}; }
constexpr Verdict drop(DropReason reason) { return Verdict{reason}; }

// Packets of one flow leave in the order in which they came.
using Flow = Id<struct FlowKind>;

// A switch's firmware. It touches no socket and no system clock, and once it runs it keeps what
// changes in tables, which its threads reach by XTXN.
class Program : public Interface {
 public:
  // Runs on a thread of its own for each packet. An exception drops the packet, and all that the
  // thread emitted.
  virtual Verdict on_packet(PacketThread& thread) = 0;

  // The dispatcher calls these two before a packet has a thread, so they can use no table.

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
