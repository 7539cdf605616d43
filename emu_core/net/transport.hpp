#pragma once

#include <optional>

#include "triode/emu_core/net/frame.hpp"
#include "triode/emu_core/net/ip_packet.hpp"

namespace triode {

// A TCP or UDP message in a frame. Offsets count from the frame's start.
struct Transport {
  // `start` is as much of the frame as is at hand. Finds nothing in a message that the frame cuts
  // short, or in UDP with no checksum.
  static std::optional<Transport> in(const IpPacket& ip, Bytes start, std::size_t frame_size);
  // In the frame's outermost packet, if its headers are short enough for a Frame to hold apart.
  static std::optional<Transport> find(Bytes start, std::size_t frame_size);
  static std::optional<Transport> find(const Frame& frame);

  [[nodiscard]] bool is_tcp() const { return protocol == IpProtocol::tcp; }
  [[nodiscard]] std::size_t payload_offset() const { return offset + header_size; }
  [[nodiscard]] std::size_t payload_size() const { return size - header_size; }
  [[nodiscard]] Field<std::uint16_t> checksum_field() const {
    return {offset + (is_tcp() ? 16 : 6)};
  }
  [[nodiscard]] Checksum pseudo_header(std::size_t length) const {
    return Checksum{addresses}.add_number(static_cast<std::uint32_t>(length));
  }
  // Whether the sender left the checksum to a NIC that the frame never crossed. It then holds just
  // the pseudo-header's sum.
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
  Checksum addresses;  // with the protocol: all of the pseudo-header but the length
  std::uint16_t checksum = 0;
};

}  // namespace triode
