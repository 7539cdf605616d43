// Remembers the maximum segment size (MSS) of recent TCP connections, for cutting merged frames.
#pragma once

#include <cstdint>
#include <vector>

#include "triode/emu_core/net/frame.hpp"

namespace triode {

// libpcap hides the size of the TCP segments that a NIC has merged. Cutting them to the MTU could
// exceed what the receiver, or a router that clamps it, has allowed. That limit is in the SYN which
// left by the same port, and this remembers it for the latest few thousand connections.
class SegmentLimits {
 public:
  void note_departure(const Frame& frame);
  // The most payload that a segment of the frame's connection may have; very large if not known.
  [[nodiscard]] std::size_t limit_for(Bytes arrival) const;

 private:
  struct Entry {
    std::uint64_t connection = 0;
    std::uint16_t max_segment_size = 0;
  };

  std::vector<Entry> entries_;  // a direct-mapped cache, allocated at the first SYN
};

}  // namespace triode
