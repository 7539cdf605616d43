// A host's offloads leave checksums unfinished, and segments merged. The switch passes such frames
// on as they are, and asks the kernel to finish the job on the way out.
#pragma once

#include <optional>

#include "triode/emu_core/net/datagram.hpp"
#include "triode/emu_core/net/frame.hpp"
#include "triode/pcap_io/live/virtio_header.hpp"

namespace triode {

// How to send a frame on an interface of the given MTU, worked out from its bytes. Nothing, if it
// is too large, and is not TCP, which alone can be cut with no knowledge of its sender.
std::optional<VirtioHeader> plan_offload(const Frame& frame, std::size_t mtu);

// How to send, as one frame, several datagrams that all have the given headers.
VirtioHeader plan_joined_datagrams(const DatagramView& each);

}  // namespace triode
