#pragma once

#include <memory>

#include "triode/pcap_io/live/receive_batch.hpp"

namespace triode {

// A packet socket, which tells of each frame's offloads. Throws a RunError.
std::unique_ptr<Receiver> open_raw_receiver(int interface_index, FramePool& frames,
                                            ReceiveBatch& batch);

}  // namespace triode
