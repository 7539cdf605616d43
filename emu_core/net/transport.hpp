// Locates a TCP or UDP message in a frame, with what is needed to compute its checksum.
#pragma once

#include <optional>

#include "triode/emu_core/net/frame.hpp"
#include "triode/emu_core/net/ip_packet.hpp"

namespace triode {

// Offsets count from the frame's start.
struct TransportHeader {
  // `start` is the frame, or its first bytes. Returns nothing for a truncated message, or for UDP
  // with no checksum.
  static std::optional<TransportHeader> in(const IpPacket& ip, Bytes start, std::size_t frame_size);
  // These two look in the outermost IP packet, and need all headers to fit in Frame::max_headers.
  static std::optional<TransportHeader> find(Bytes start, std::size_t frame_size);
  static std::optional<TransportHeader> find(const Frame& frame);

  [[nodiscard]] bool is_tcp() const { return protocol == IpProtocol::tcp; }
  [[nodiscard]] std::size_t payload_offset() const { return offset + header_size; }
  [[nodiscard]] std::size_t payload_size() const { return size - header_size; }
  [[nodiscard]] Field<std::uint16_t> checksum_field() const {
    return {offset + (is_tcp() ? 16 : 6)};
  }
  [[nodiscard]] Checksum pseudo_header(std::size_t length) const {
    return Checksum{addresses}.add_number(static_cast<std::uint32_t>(length));
  }
  // Whether the sender left the checksum to offload, and no NIC has computed it since. The field
  // then holds just the pseudo-header's sum.
  [[nodiscard]] bool is_unfinished() const {
    return is_whole && checksum == pseudo_header(size).sum();
  }
  // What to write for a computed checksum: to UDP, zero would mean that there is none.
  [[nodiscard]] std::uint16_t on_the_wire(std::uint16_t computed) const {
    return computed == 0 && !is_tcp() ? 0xFFFF : computed;
  }

  IpProtocol protocol = IpProtocol::udp;
  bool is_ipv6 = false;
  bool is_whole = true;  // if not, the sizes are those of the first fragment
  std::size_t ip_offset = 0;
  std::size_t offset = 0;
  std::size_t header_size = 0;
  std::size_t size = 0;
  Checksum addresses;  // the sum of the pseudo-header, without its length
  std::uint16_t checksum = 0;
};

}  // namespace triode
