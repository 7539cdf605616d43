#pragma once

#include <cstdint>

namespace triode {

// What a sender's offloads left undone in a frame. This is Linux's struct virtio_net_hdr, whose own
// header is not valid C++.
struct VirtioHeader {
  static constexpr std::uint8_t checksum_flag = 1;
  // No other protocol has its checksum here, and it is a CRC.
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

}  // namespace triode
