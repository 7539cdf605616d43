// What segment offload needs of UDP over IPv4.
#pragma once

#include "triode/emu_core/net/datagram.hpp"

namespace triode {

// The datagram that carries `size` bytes from `offset` of a merged datagram's payload.
Frame cut_segment(FramePool& pool, const Frame& merged, const DatagramView& view,
                  std::size_t offset, std::size_t size);

// Completes, in a whole frame's bytes, the checksum that make_datagram or cut_segment left.
void finish_checksum(MutableBytes frame);

}  // namespace triode
