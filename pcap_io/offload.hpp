// libpcap hides what a host's offloads left undone in a frame. This works it out again from the
// bytes, so that the kernel can finish the job on the way out.
#pragma once

#include <cstdint>
#include <optional>

#include "triode/emu_core/net/datagram.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {

// Linux's struct virtio_net_hdr, whose own header is not valid C++.
struct VirtioHeader {
  enum class Segmentation : std::uint8_t { none = 0, tcp_ipv4 = 1, tcp_ipv6 = 4, udp = 5 };

  bool needs_checksum = false;
  Segmentation segmentation = Segmentation::none;
  std::uint16_t headers_size = 0;
  std::uint16_t segment_size = 0;
  std::uint16_t checksum_start = 0;
  std::uint16_t checksum_offset = 0;
};
static_assert(sizeof(VirtioHeader) == 10);

// How to send a frame on an interface of the given MTU. Nothing, if it is too large and is not
// merged TCP, which alone can be cut to fit.
std::optional<VirtioHeader> plan_offload(const Frame& frame, std::size_t mtu);

// How to send, as one frame, several datagrams that all have the given headers.
VirtioHeader plan_joined_datagrams(const DatagramView& each);

}  // namespace triode
