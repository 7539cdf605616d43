// Receives frames from a packet socket, which reports each frame's offloads: the `--io raw` path.
#pragma once

#include <memory>

#include "triode/pcap_io/live/receive_batch.hpp"

namespace triode {

// Throws a RunError.
std::unique_ptr<FrameReceiver> open_raw_receiver(int interface_index, FramePool& frames,
                                                 ReceiveBatch& batch);

}  // namespace triode
