// Finds a TCP or UDP message inside tunnels, so that a merged frame can be segmented.
#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>

#include "triode/emu_core/net/transport.hpp"

namespace triode {

// A GRE header (RFC 2784).
struct Gre {
  static constexpr Field<std::uint16_t> checksum_field{4};

  static bool has_checksum(Bytes header) { return header.size() >= 8 && (header[0] & 0x80U) != 0; }
};

// A TCP or UDP message that ends with its frame, behind headers of any length and within any
// tunnels. An inner packet is known by its own header, whose length reaches the frame's end. So
// this needs no list of tunnels or of their ports: VXLAN, Geneve, GRE and IP in IP are all alike.
struct NestedMessage {
  static constexpr std::size_t max_tunnels = 4;

  // The message whose header begins at `offset`.
  static std::optional<NestedMessage> at(std::size_t offset, Bytes frame);
  // The outermost message of that protocol. Given none, the innermost message.
  static std::optional<NestedMessage> find(Bytes frame, std::optional<IpProtocol> protocol = {});

  boost::container::static_vector<IpPacket, max_tunnels> tunnels;  // the outermost first
  TransportHeader inner;
};

}  // namespace triode
