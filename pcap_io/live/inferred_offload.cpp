#include "triode/pcap_io/live/inferred_offload.hpp"

#include "triode/emu_core/net/nested_message.hpp"

namespace triode {
namespace {

bool verifies(Bytes frame, const TransportHeader& message) {
  return message.pseudo_header(message.size)
      .add(frame.subspan(message.offset, message.size))
      .verifies();
}

VirtioHeader merged(const TransportHeader& message, std::size_t segment_size) {
  VirtioHeader offload = unfinished(message);
  using enum VirtioHeader::Segmentation;
  offload.segmentation = message.is_tcp() ? tcp_ipv4 : udp;
  offload.segment_size = static_cast<std::uint16_t>(segment_size);
  return offload;
}

// For a frame beyond the MTU. TCP can be cut to any size that fits. The size of merged UDP
// datagrams is unknown, and is left as zero.
VirtioHeader oversized(const TransportHeader& message, const IpPacket& outermost, std::size_t mtu) {
  const std::size_t repeated = message.payload_offset() - outermost.offset;
  return merged(message, message.is_tcp() ? mtu - std::min(mtu, repeated) : 0);
}

VirtioHeader offload_of_sctp(Bytes frame, const IpPacket& ip, bool is_oversized) {
  const Field<std::uint32_t> crc{ip.payload_offset + VirtioHeader::sctp_checksum_offset};
  if (!ip.is_whole || ip.end != frame.size() || crc.offset + sizeof(std::uint32_t) > ip.end ||
      crc.get(frame) != 0) {
    return {};
  }
  return is_oversized ? VirtioHeader{.segmentation = VirtioHeader::Segmentation::udp}
                      : unfinished_at(ip.payload_offset, VirtioHeader::sctp_checksum_offset);
}

// A tunnel leaves its own checksum to the NIC if the packet within has none to leave.
VirtioHeader offload_of_gre(Bytes frame, const IpPacket& ip) {
  const Bytes gre = frame.subspan(std::min(ip.payload_offset, frame.size()));
  const bool is_unfinished = ip.is_whole && ip.end == frame.size() && Gre::has_checksum(gre) &&
                             Gre::checksum_field.get(gre) == 0;
  return is_unfinished ? unfinished_at(ip.payload_offset, Gre::checksum_field.offset)
                       : VirtioHeader{};
}

// Finds a tunnelled message whose checksum is unfinished. If the outer checksum is correct, the
// payload only looks like a packet, and is left alone.
std::optional<TransportHeader> unfinished_in_tunnel(Bytes frame,
                                                    const std::optional<TransportHeader>& outer) {
  const auto nested = NestedMessage::find(frame);
  if (!nested || nested->tunnels.empty() || !nested->inner.is_unfinished() ||
      (outer && verifies(frame, *outer))) {
    return std::nullopt;
  }
  return nested->inner;
}

}  // namespace

VirtioHeader infer_offload(Bytes frame, const ArrivalInterface& arrival) {
  const auto ip = IpPacket::in(frame, frame.size());
  if (!ip) return {};
  const bool is_oversized = frame.size() - ip->offset > arrival.mtu + VlanTags::tag_size;
  if (ip->protocol == IpProtocol::sctp) return offload_of_sctp(frame, *ip, is_oversized);

  const auto outer = TransportHeader::in(*ip, frame, frame.size());
  if (const auto inner = unfinished_in_tunnel(frame, outer)) {
    if (is_oversized) return oversized(*inner, *ip, arrival.mtu);
    // Treated as one merged segment, so that the tunnel's checksum is redone too: a NIC that merged
    // small segments left it wrong.
    return inner->payload_size() > 0 ? merged(*inner, inner->payload_size()) : unfinished(*inner);
  }
  if (!outer) return ip->protocol == IpProtocol::gre ? offload_of_gre(frame, *ip) : VirtioHeader{};
  if (outer->is_unfinished()) {
    return is_oversized ? oversized(*outer, *ip, arrival.mtu) : unfinished(*outer);
  }
  // Large UDP with a right checksum is one datagram. Cutting would hide a checksum that is corrupt.
  const bool is_merged =
      is_oversized && (verifies(frame, *outer) ? outer->is_tcp() : arrival.leaves_stale_checksums);
  return is_merged ? oversized(*outer, *ip, arrival.mtu) : VirtioHeader{};
}

}  // namespace triode
