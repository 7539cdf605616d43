// Receives frames through libpcap's memory-mapped ring: the `--io pcap` path.
#pragma once

#include <memory>
#include <string>

#include "triode/emu_core/time/units.hpp"
#include "triode/pcap_io/live/receiver.hpp"

namespace triode {

// A ring takes all its memory when it opens, and gives each frame a slot of the same size.
struct RingSize {
  // The memory for all of a switch's rings together.
  static constexpr ByteSize budget = mebibytes(512);

  // The ring for one of `ports` interfaces, whose frames fit the MTU unless offload merges them. A
  // frame that is too large for a slot still arrives, by a slower path.
  static RingSize of(std::size_t ports, std::size_t mtu, bool may_merge);

  std::size_t slot = 0;  // in bytes
  std::size_t slots = 0;
};

// Throws a RunError.
std::unique_ptr<FrameReceiver> open_packet_ring(const std::string& interface, RingSize size,
                                                FramePool& frames);

}  // namespace triode
