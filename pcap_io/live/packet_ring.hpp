#pragma once

#include <memory>
#include <string>

#include "triode/emu_core/time/units.hpp"
#include "triode/pcap_io/live/receiver.hpp"

namespace triode {

// A ring takes all its memory when it opens, and gives each frame a slot of the same size.
struct RingSize {
  // All of a switch's rings together.
  static constexpr ByteSize budget = mebibytes(512);

  // For one of `ports` interfaces, which hands over frames of up to the MTU unless offload merges
  // them. A frame that is too large for a slot still arrives, by a slower way.
  static RingSize of(std::size_t ports, std::size_t mtu, bool may_merge);

  std::size_t slot = 0;  // in bytes
  std::size_t slots = 0;
};

// libpcap's memory-mapped ring. Throws a RunError.
std::unique_ptr<Receiver> open_packet_ring(const std::string& interface, RingSize size,
                                           FramePool& frames);

}  // namespace triode
