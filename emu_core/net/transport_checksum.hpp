#pragma once

#include <optional>

#include "triode/emu_core/net/headers.hpp"

namespace triode {

// The checksum of TCP or UDP over IPv4, and what it covers. Offsets count from the frame's start.
struct TransportChecksum {
  static constexpr Field<std::uint16_t> tcp_field{16};
  static constexpr std::size_t most_headers =
      EthernetView::max_size + Ipv4View::max_size + tcp_field.offset + 2;

  // Nothing for a fragment but the first, a message that the frame cuts short, or UDP with no
  // checksum.
  static std::optional<TransportChecksum> find(Bytes headers, std::size_t frame_size);

  // Whether the sender left it to a NIC that the frame never crossed.
  [[nodiscard]] bool is_unfinished() const { return is_whole && value == pseudo_header.sum(); }

  Field<std::uint16_t> field;
  std::uint16_t value;
  Checksum pseudo_header;
  std::size_t message_offset;
  std::size_t message_size;
  bool is_whole;  // if not, the sizes are those of the first fragment
};

}  // namespace triode
