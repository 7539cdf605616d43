// A host's offloads leave checksums unfinished, and segments merged. The switch passes such frames
// on as they are, and asks the kernel to finish the job on the way out.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "triode/emu_core/net/datagram.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {

// Linux's struct virtio_net_hdr, whose own header is not valid C++.
struct VirtioHeader {
  static constexpr std::uint8_t checksum_flag = 1;
  enum class Segmentation : std::uint8_t { none = 0, tcp_ipv4 = 1, tcp_ipv6 = 4, udp = 5 };

  [[nodiscard]] bool needs_checksum() const { return (flags & checksum_flag) != 0; }

  std::uint8_t flags = 0;
  Segmentation segmentation = Segmentation::none;
  std::uint16_t headers_size = 0;
  std::uint16_t segment_size = 0;
  std::uint16_t checksum_start = 0;
  std::uint16_t checksum_offset = 0;
};
static_assert(sizeof(VirtioHeader) == 10);

// Makes frames of what arrived with a virtio header, so that the header is needed no more. Merged
// UDP is cut apart, merged TCP is marked with its segments' size, and a checksum that plan_offload
// would not find is finished.
void absorb_offload(FramePool& pool, Bytes bytes, const VirtioHeader& offload,
                    std::vector<Frame>& frames);

// How to send a frame on an interface of the given MTU, worked out from its bytes. Nothing, if it
// is too large or merged, and is not TCP, which alone can be cut with no knowledge of its sender.
std::optional<VirtioHeader> plan_offload(const Frame& frame, std::size_t mtu);

// How to send, as one frame, several datagrams that all have the given headers.
VirtioHeader plan_joined_datagrams(const DatagramView& each);

}  // namespace triode
