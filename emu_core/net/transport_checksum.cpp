#include "triode/emu_core/net/transport_checksum.hpp"

namespace triode {

std::optional<TransportChecksum> TransportChecksum::find(Bytes headers, std::size_t frame_size) {
  const auto ethernet = EthernetView::parse(headers);
  const auto ip = ethernet ? Ipv4View::parse(*ethernet) : std::nullopt;
  if (!ethernet || !ip || ip->fragment_offset() != 0) return std::nullopt;
  const bool is_udp = ip->protocol() == IpProtocol::udp;
  if (!is_udp && ip->protocol() != IpProtocol::tcp) return std::nullopt;

  const std::size_t start = ethernet->header_size() + ip->header_size();
  // A merged packet that is too long for its length field has zero there.
  const std::size_t end =
      ip->total_length() == 0 ? frame_size : ethernet->header_size() + ip->total_length();
  const Field<std::uint16_t> field{start + (is_udp ? UdpView::checksum_field : tcp_field).offset};
  if (end > frame_size || field.offset + 2 > std::min(end, headers.size())) return std::nullopt;
  if (is_udp && field.get(headers) == 0) return std::nullopt;
  return TransportChecksum{.field = field,
                           .value = field.get(headers),
                           .pseudo_header = ip->pseudo_header(end - start),
                           .message_offset = start,
                           .message_size = end - start,
                           .is_whole = !ip->is_fragment()};
}

}  // namespace triode
