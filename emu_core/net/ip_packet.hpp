// Locates an IPv4 or IPv6 packet in a frame.
#pragma once

#include <optional>

#include "triode/emu_core/net/headers.hpp"

namespace triode {

// Offsets count from the frame's start.
struct IpPacket {
  static constexpr std::size_t ipv6_header_size = 40;
  static constexpr Field<std::uint16_t> ipv6_length_field{4};

  // `start` is the frame, or its first bytes. Both return nothing for any fragment but the first.
  static std::optional<IpPacket> in(Bytes start, std::size_t frame_size);
  static std::optional<IpPacket> at(std::size_t offset, Bytes start, std::size_t frame_size);

  IpProtocol protocol = IpProtocol::udp;  // of what follows any extension headers
  bool is_ipv6 = false;
  bool is_whole = true;  // false for a first fragment
  std::size_t offset = 0;
  std::size_t payload_offset = 0;
  // Where the header says that the packet ends. A merged packet that is too long for its length
  // field has zero there, and ends with the frame.
  std::size_t end = 0;
  Checksum addresses;  // the sum of the pseudo-header, without its length
};

}  // namespace triode
