// Builds the virtio header with which a frame is sent. A host's offloads leave checksums unfinished
// and segments merged; the switch forwards such frames as they are, and the header asks the kernel
// to finish them.
#pragma once

#include <optional>

#include "triode/emu_core/net/datagram.hpp"
#include "triode/pcap_io/live/virtio_header.hpp"

namespace triode {

// The header for a frame on an interface of the given MTU, worked out from its bytes. Nothing, if
// the frame is too large and is not TCP: only TCP can be cut without knowing the sender's segment
// size.
std::optional<VirtioHeader> plan_offload(const Frame& frame, std::size_t mtu);

// How to send, as one frame, several UDP datagrams that each have a payload of this size.
VirtioHeader plan_merged_datagrams(std::size_t udp_offset, std::size_t payload_size);

}  // namespace triode
