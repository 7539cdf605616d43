#include "triode/emu_core/net/transport.hpp"

namespace triode {
namespace {

constexpr std::size_t min_tcp_header_size = 20;
constexpr Field<std::uint8_t> tcp_size_field{12};

}  // namespace

std::optional<TransportHeader> TransportHeader::in(const IpPacket& ip, Bytes start,
                                                   std::size_t frame_size) {
  const bool is_tcp = ip.protocol == IpProtocol::tcp;
  const std::size_t min = is_tcp ? min_tcp_header_size : UdpView::size;
  if ((!is_tcp && ip.protocol != IpProtocol::udp) || ip.end > frame_size ||
      ip.payload_offset + min > std::min(ip.end, start.size())) {
    return std::nullopt;
  }
  const Bytes header = start.subspan(ip.payload_offset);
  TransportHeader found{
      .protocol = ip.protocol,
      .is_ipv6 = ip.is_ipv6,
      .is_whole = ip.is_whole,
      .ip_offset = ip.offset,
      .offset = ip.payload_offset,
      .header_size = is_tcp ? std::size_t{4} * (tcp_size_field.get(header) >> 4U) : min,
      .size = ip.end - ip.payload_offset,
      .addresses = ip.addresses};
  found.checksum = found.checksum_field().get(start);
  if (found.header_size < min || found.header_size > found.size ||
      (!is_tcp && found.checksum == 0)) {
    return std::nullopt;
  }
  return found;
}

std::optional<TransportHeader> TransportHeader::find(Bytes start, std::size_t frame_size) {
  const auto ip = IpPacket::in(start, frame_size);
  auto found = ip ? in(*ip, start, frame_size) : std::nullopt;
  if (found && found->payload_offset() > Frame::max_headers) found.reset();
  return found;
}

std::optional<TransportHeader> TransportHeader::find(const Frame& frame) {
  std::array<std::uint8_t, Frame::max_headers> start{};
  return find(frame.view_start(start), frame.size());
}

}  // namespace triode
