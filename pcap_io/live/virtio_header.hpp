// The header by which Linux says what offloads have left undone in a frame.
#pragma once

#include <cstdint>

#include "triode/emu_core/net/transport.hpp"

namespace triode {

// Linux's struct virtio_net_hdr, whose own header file is not valid C++.
struct VirtioHeader {
  static constexpr std::uint8_t checksum_flag = 1;
  // This offset identifies SCTP, whose checksum is a CRC: no other protocol has its checksum there.
  static constexpr std::uint16_t sctp_checksum_offset = 8;
  // The kernel may add a flag to either kind of TCP.
  enum class Segmentation : std::uint8_t { none = 0, tcp_ipv4 = 1, tcp_ipv6 = 4, udp = 5 };

  [[nodiscard]] bool needs_checksum() const { return (flags & checksum_flag) != 0; }
  [[nodiscard]] bool is_merged() const { return segmentation != Segmentation::none; }

  std::uint8_t flags = 0;
  Segmentation segmentation = Segmentation::none;
  std::uint16_t headers_size = 0;
  std::uint16_t segment_size = 0;  // of a merged frame; zero if nobody knows
  std::uint16_t checksum_start = 0;
  std::uint16_t checksum_offset = 0;
};
static_assert(sizeof(VirtioHeader) == 10);

// The header of a frame whose checksum covers the bytes from `start` on, lies `offset` bytes into
// them, and is still to be computed.
inline VirtioHeader unfinished_at(std::size_t start, std::size_t offset) {
  return {.flags = VirtioHeader::checksum_flag,
          .checksum_start = static_cast<std::uint16_t>(start),
          .checksum_offset = static_cast<std::uint16_t>(offset)};
}

inline VirtioHeader unfinished(const TransportHeader& message) {
  return unfinished_at(message.offset, message.checksum_field().offset - message.offset);
}

}  // namespace triode
