#include "triode/pcap_io/live/inferred_offload.hpp"

#include "triode/emu_core/net/nested_message.hpp"

namespace triode {
namespace {

bool verifies(Bytes frame, const Transport& message) {
  return message.pseudo_header(message.size)
      .add(frame.subspan(message.offset, message.size))
      .verifies();
}

VirtioHeader unfinished_at(std::size_t start, std::size_t offset) {
  return {.flags = VirtioHeader::checksum_flag,
          .checksum_start = static_cast<std::uint16_t>(start),
          .checksum_offset = static_cast<std::uint16_t>(offset)};
}

VirtioHeader unfinished(const Transport& message) {
  return unfinished_at(message.offset, message.checksum_field().offset - message.offset);
}

VirtioHeader merged(const Transport& message, std::size_t segment_size) {
  VirtioHeader offload = unfinished(message);
  using enum VirtioHeader::Segmentation;
  offload.segmentation = message.is_tcp() ? tcp_ipv4 : udp;
  offload.segment_size = static_cast<std::uint16_t>(segment_size);
  return offload;
}

// TCP can be cut to any size that fits. UDP's own size is lost.
VirtioHeader oversized(const Transport& message, const IpPacket& outermost, std::size_t mtu) {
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

// What only looks like a packet, within a datagram whose own checksum is right, is left alone.
std::optional<Transport> unfinished_in_tunnel(Bytes frame, const std::optional<Transport>& outer) {
  const auto nested = NestedMessage::find(frame);
  if (!nested || nested->tunnels.empty() || !nested->inner.is_unfinished() ||
      (outer && verifies(frame, *outer))) {
    return std::nullopt;
  }
  return nested->inner;
}

}  // namespace

VirtioHeader infer_offload(Bytes frame, const OffloadClues& clues) {
  const auto ip = IpPacket::in(frame, frame.size());
  if (!ip) return {};
  const bool is_oversized = frame.size() - ip->offset > clues.mtu + VlanTags::tag_size;
  if (ip->protocol == IpProtocol::sctp) return offload_of_sctp(frame, *ip, is_oversized);

  const auto outer = Transport::in(*ip, frame, frame.size());
  if (const auto inner = unfinished_in_tunnel(frame, outer)) {
    if (is_oversized) return oversized(*inner, *ip, clues.mtu);
    // As one segment, because a NIC that merged small ones left the tunnel's checksum wrong too.
    return inner->payload_size() > 0 ? merged(*inner, inner->payload_size()) : unfinished(*inner);
  }
  if (!outer) return ip->protocol == IpProtocol::gre ? offload_of_gre(frame, *ip) : VirtioHeader{};
  if (outer->is_unfinished()) {
    return is_oversized ? oversized(*outer, *ip, clues.mtu) : unfinished(*outer);
  }
  // Large UDP with a right checksum is one datagram. Cutting would hide a checksum that is corrupt.
  const bool is_merged =
      is_oversized && (verifies(frame, *outer) ? outer->is_tcp() : clues.leaves_stale_checksums);
  return is_merged ? oversized(*outer, *ip, clues.mtu) : VirtioHeader{};
}

}  // namespace triode
