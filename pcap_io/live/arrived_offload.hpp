// What offloads left undone in a frame that arrives. Plain TCP stays merged, and plain checksums
// stay unfinished, as the port that sends them can see that in their bytes. The rest is done here.
#pragma once

#include <vector>

#include "triode/emu_core/net/frame.hpp"
#include "triode/pcap_io/live/virtio_header.hpp"

namespace triode {

// Adds the frames that arrived as `bytes`, which nothing else may share. Returns false, and adds
// none, if they were merged and cannot be cut apart.
[[nodiscard]] bool absorb_offload(FramePool& pool, Payload bytes, const VirtioHeader& offload,
                                  std::vector<Frame>& frames);

}  // namespace triode
