#include "triode/emu_core/net/transport.hpp"

namespace triode {
namespace {

constexpr std::size_t min_tcp_header_size = 20;
constexpr Field<std::uint8_t> tcp_size_field{12};

// Both of these fill in what the IP header says, and give `size` from the frame's start. A merged
// packet that is too long for its length field has zero there.

std::optional<Transport> in_ipv4(const EthernetView& ethernet, std::size_t frame_size) {
  const auto ip = Ipv4View::parse(ethernet);
  if (!ip || ip->fragment_offset() != 0) return std::nullopt;
  const std::size_t start = ethernet.header_size();
  return Transport{.protocol = ip->protocol(),
                   .is_whole = !ip->is_fragment(),
                   .ip_offset = start,
                   .offset = start + ip->header_size(),
                   .size = ip->total_length() == 0 ? frame_size : start + ip->total_length(),
                   .addresses = ip->pseudo_header(0)};
}

std::optional<Transport> in_ipv6(const EthernetView& ethernet, std::size_t frame_size) {
  constexpr std::uint8_t hop_by_hop_options = 0;
  constexpr std::uint8_t destination_options = 60;
  const Bytes ip = ethernet.payload();
  if (ip.size() < Transport::ipv6_header_size) return std::nullopt;

  std::uint8_t next = ip[6];
  std::size_t offset = Transport::ipv6_header_size;
  while ((next == hop_by_hop_options || next == destination_options) && offset + 2 <= ip.size()) {
    next = ip[offset];
    offset += std::size_t{8} * (ip[offset + 1] + 1U);
  }
  const std::size_t start = ethernet.header_size();
  const std::size_t length = Transport::ipv6_length_field.get(ip);
  return Transport{.protocol = IpProtocol{next},
                   .is_ipv6 = true,
                   .ip_offset = start,
                   .offset = start + offset,
                   .size = length == 0 ? frame_size : start + Transport::ipv6_header_size + length,
                   .addresses = Checksum{}.add(ip.subspan(8, 32)).add_number(next)};
}

}  // namespace

std::optional<Transport> Transport::find(Bytes start, std::size_t frame_size) {
  const auto ethernet = EthernetView::parse(start);
  if (!ethernet) return std::nullopt;
  auto found = ethernet->type() == EtherType::ipv6 ? in_ipv6(*ethernet, frame_size)
                                                   : in_ipv4(*ethernet, frame_size);
  if (!found || (!found->is_tcp() && found->protocol != IpProtocol::udp)) return std::nullopt;

  const std::size_t least = found->is_tcp() ? min_tcp_header_size : UdpView::size;
  if (found->size > frame_size || found->offset + least > std::min(found->size, start.size())) {
    return std::nullopt;
  }
  found->size -= found->offset;
  found->checksum = found->checksum_field().get(start);
  found->header_size =
      found->is_tcp() ? std::size_t{4} * (tcp_size_field.get(start.subspan(found->offset)) >> 4U)
                      : least;
  if (found->header_size < least || found->header_size > found->size ||
      found->payload_offset() > Frame::max_headers || (!found->is_tcp() && found->checksum == 0)) {
    return std::nullopt;
  }
  return found;
}

std::optional<Transport> Transport::find(const Frame& frame) {
  std::array<std::uint8_t, Frame::max_headers> start{};
  return find(frame.view_start(start), frame.size());
}

}  // namespace triode
