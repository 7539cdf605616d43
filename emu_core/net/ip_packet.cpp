#include "triode/emu_core/net/ip_packet.hpp"

namespace triode {
namespace {

constexpr std::size_t ipv6_address_size = 16;

std::optional<IpPacket> ipv4_at(std::size_t offset, Bytes start, std::size_t frame_size) {
  const auto ip = Ipv4View::at_start_of(start.subspan(offset));
  if (!ip || ip->fragment_offset() != 0) return std::nullopt;
  return IpPacket{.protocol = ip->protocol(),
                  .is_whole = !ip->is_fragment(),
                  .offset = offset,
                  .payload_offset = offset + ip->header_size(),
                  .end = ip->total_length() == 0 ? frame_size : offset + ip->total_length(),
                  .addresses = ip->pseudo_header(0)};
}

// The address that checksums cover, when a routing header still has segments left (RFC 8200, 8.1).
// It is empty for a type of header that compresses its addresses, or that we do not know.
Bytes final_destination(Bytes routing_header) {
  constexpr std::uint8_t source_route = 0;
  constexpr std::uint8_t mobility = 2;
  constexpr std::uint8_t segment_routing = 4;
  const Bytes addresses = routing_header.subspan(8);
  if (addresses.size() < ipv6_address_size) return {};
  const std::uint8_t type = routing_header[2];
  if (type == segment_routing) return addresses.first(ipv6_address_size);
  return type == source_route || type == mobility ? addresses.last(ipv6_address_size) : Bytes{};
}

std::optional<IpPacket> ipv6_at(std::size_t offset, Bytes start, std::size_t frame_size) {
  constexpr std::uint8_t hop_by_hop_options = 0;
  constexpr std::uint8_t routing = 43;
  constexpr std::uint8_t destination_options = 60;
  const Bytes ip = start.subspan(offset);
  if (ip.size() < IpPacket::ipv6_header_size) return std::nullopt;

  Bytes destination = ip.subspan(24, ipv6_address_size);
  std::uint8_t next = ip[6];
  Bytes rest = ip.subspan(IpPacket::ipv6_header_size);
  while (next == hop_by_hop_options || next == routing || next == destination_options) {
    const std::size_t size = rest.size() < 2 ? 8 : std::size_t{8} * (rest[1] + 1U);
    if (size > rest.size()) return std::nullopt;
    if (next == routing && rest[3] > 0) destination = final_destination(rest.first(size));
    next = rest[0];
    rest = rest.subspan(size);
  }
  if (destination.empty()) return std::nullopt;

  const std::size_t length = IpPacket::ipv6_length_field.get(ip);
  return IpPacket{
      .protocol = IpProtocol{next},
      .is_ipv6 = true,
      .offset = offset,
      .payload_offset = start.size() - rest.size(),
      .end = length == 0 ? frame_size : offset + IpPacket::ipv6_header_size + length,
      .addresses =
          Checksum{}.add(ip.subspan(8, ipv6_address_size)).add(destination).add_number(next)};
}

}  // namespace

std::optional<IpPacket> IpPacket::in(Bytes start, std::size_t frame_size) {
  const auto ethernet = EthernetView::parse(start);
  if (!ethernet) return std::nullopt;
  const EtherType type = ethernet->type();
  if (type == EtherType::ipv4) return ipv4_at(ethernet->header_size(), start, frame_size);
  if (type == EtherType::ipv6) return ipv6_at(ethernet->header_size(), start, frame_size);
  return std::nullopt;
}

std::optional<IpPacket> IpPacket::at(std::size_t offset, Bytes start, std::size_t frame_size) {
  if (offset >= start.size()) return std::nullopt;
  return start[offset] >> 4U == 6 ? ipv6_at(offset, start, frame_size)
                                  : ipv4_at(offset, start, frame_size);
}

}  // namespace triode
