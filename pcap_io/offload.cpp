#include "triode/pcap_io/offload.hpp"

namespace triode {
namespace {

constexpr std::size_t ipv6_header_size = 40;
constexpr std::size_t min_tcp_header_size = 20;
constexpr Field<std::uint8_t> tcp_size_field{12};
constexpr Field<std::uint16_t> tcp_checksum_field{16};

// The message inside an IP packet.
struct Transport {
  IpProtocol protocol;
  std::size_t offset;  // from the start of the IP header
  Checksum pseudo_header;
};

// A merged packet that is too long for its length field has zero there.
std::size_t true_length(std::size_t claimed, std::size_t in_frame) {
  return claimed == 0 ? in_frame : claimed;
}

std::optional<Transport> transport_in_ipv4(const EthernetView& ethernet, std::size_t packet_size) {
  const auto ip = Ipv4View::parse(ethernet);
  if (!ip || ip->is_fragment()) return std::nullopt;
  const std::size_t length = true_length(ip->total_length(), packet_size);
  if (length < ip->header_size()) return std::nullopt;
  return Transport{.protocol = ip->protocol(),
                   .offset = ip->header_size(),
                   .pseudo_header = ip->pseudo_header(length - ip->header_size())};
}

std::optional<Transport> transport_in_ipv6(const EthernetView& ethernet, std::size_t packet_size) {
  constexpr std::uint8_t hop_by_hop_options = 0;
  constexpr std::uint8_t destination_options = 60;
  const Bytes ip = ethernet.payload();
  if (ip.size() < ipv6_header_size) return std::nullopt;

  const std::size_t length = ipv6_header_size + true_length(Field<std::uint16_t>{4}.get(ip),
                                                            packet_size - ipv6_header_size);
  std::uint8_t next = ip[6];
  std::size_t offset = ipv6_header_size;
  while ((next == hop_by_hop_options || next == destination_options) && offset + 2 <= ip.size()) {
    next = ip[offset];
    offset += std::size_t{8} * (ip[offset + 1] + 1U);
  }
  if (length < offset) return std::nullopt;
  const Bytes addresses = ip.subspan(8, 32);
  return Transport{.protocol = IpProtocol{next},
                   .offset = offset,
                   .pseudo_header = Checksum{}.add(addresses).add_number(next).add_number(
                       static_cast<std::uint32_t>(length - offset))};
}

// An unfinished checksum holds just the pseudo-header's sum. Any other is left as it is, so a
// corrupt one stays corrupt.
VirtioHeader plan_checksum(const EthernetView& ethernet, const Transport& transport) {
  const bool is_tcp = transport.protocol == IpProtocol::tcp;
  if (!is_tcp && transport.protocol != IpProtocol::udp) return {};
  const Bytes ip = ethernet.payload();
  if (transport.offset + (is_tcp ? min_tcp_header_size : UdpView::size) > ip.size()) return {};

  const Bytes header = ip.subspan(transport.offset);
  const auto checksum = is_tcp ? tcp_checksum_field : UdpView::checksum_field;
  if (checksum.get(header) != transport.pseudo_header.sum()) return {};

  const std::size_t start = ethernet.header_size() + transport.offset;
  const std::size_t size =
      is_tcp ? std::size_t{4} * (tcp_size_field.get(header) >> 4U) : UdpView::size;
  return {.needs_checksum = true,
          .headers_size = static_cast<std::uint16_t>(
              std::min(start + size, ethernet.header_size() + ip.size())),
          .checksum_start = static_cast<std::uint16_t>(start),
          .checksum_offset = static_cast<std::uint16_t>(checksum.offset)};
}

}  // namespace

std::optional<VirtioHeader> plan_offload(const Frame& frame, std::size_t mtu) {
  std::array<std::uint8_t, Frame::max_headers> start{};
  const auto ethernet = EthernetView::parse(frame.read_start(start));
  if (!ethernet) return VirtioHeader{};

  const std::size_t packet_size = frame.size() - ethernet->header_size();
  const bool is_ipv6 = ethernet->type() == EtherType::ipv6;
  const auto transport = is_ipv6 ? transport_in_ipv6(*ethernet, packet_size)
                                 : transport_in_ipv4(*ethernet, packet_size);
  VirtioHeader plan = transport ? plan_checksum(*ethernet, *transport) : VirtioHeader{};
  if (packet_size <= mtu) return plan;

  if (!transport || !plan.needs_checksum || transport->protocol != IpProtocol::tcp)
    return std::nullopt;
  const std::size_t repeated = plan.headers_size - ethernet->header_size();
  if (repeated >= mtu) return std::nullopt;
  using enum VirtioHeader::Segmentation;
  plan.segmentation = is_ipv6 ? tcp_ipv6 : tcp_ipv4;
  plan.segment_size = static_cast<std::uint16_t>(mtu - repeated);
  return plan;
}

VirtioHeader plan_joined_datagrams(const DatagramView& each) {
  return {.needs_checksum = true,
          .segmentation = VirtioHeader::Segmentation::udp,
          .headers_size = static_cast<std::uint16_t>(each.payload_offset()),
          .segment_size = static_cast<std::uint16_t>(each.payload_size()),
          .checksum_start = static_cast<std::uint16_t>(each.udp_offset()),
          .checksum_offset = static_cast<std::uint16_t>(UdpView::checksum_field.offset)};
}

}  // namespace triode
