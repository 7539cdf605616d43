// Segmentation and checksum offload in software: what a NIC would have done to a merged frame.
#pragma once

#include <vector>

#include "triode/emu_core/net/nested_message.hpp"

namespace triode {

// The TCP segments or UDP datagrams that carry a merged frame's payload, `segment_size` bytes at a
// time. They share its bytes, and their checksums are left unfinished.
std::vector<Frame> cut_segments(FramePool& pool, const Frame& merged,
                                const TransportHeader& transport, std::size_t segment_size);

// The same for any merged message. These are copies, and all their checksums are finished, as no
// port can ask the kernel to finish one that lies in a tunnel.
std::vector<Frame> cut_segments(FramePool& pool, Bytes merged, const NestedMessage& message,
                                std::size_t segment_size);

// The payload size at which to cut merged TCP. Nothing, unless it can be cut to fit the MTU, and is
// larger than the MTU or than its sender's own segments.
std::optional<std::size_t> tcp_segment_size(const Frame& frame, const TransportHeader& transport,
                                            std::size_t mtu);

// Completes an unfinished checksum, in a whole frame's bytes.
void finish_checksum(MutableBytes frame);

}  // namespace triode
