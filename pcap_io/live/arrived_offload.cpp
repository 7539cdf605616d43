#include "triode/pcap_io/live/arrived_offload.hpp"

#include <boost/crc.hpp>

#include "triode/emu_core/net/segments.hpp"

namespace triode {
namespace {

using Segmentation = VirtioHeader::Segmentation;

void finish_sctp(MutableBytes packet) {
  constexpr Field<std::uint32_t> field{VirtioHeader::sctp_checksum_offset};
  if (packet.size() < field.offset + sizeof(std::uint32_t)) return;
  field.set(packet, 0);
  boost::crc_optimal<32, 0x1EDC'6F41, 0xFFFF'FFFF, 0xFFFF'FFFF, true, true> crc32c;
  crc32c.process_bytes(packet.data(), packet.size());
  field.set(packet, network_order(static_cast<std::uint32_t>(crc32c.checksum())));
}

// Computes the checksum at the header's offsets, as a NIC would, without parsing the frame.
void finish_checksum_at(MutableBytes frame, const VirtioHeader& offload) {
  const std::size_t place = std::size_t{offload.checksum_start} + offload.checksum_offset;
  if (place + 2 > frame.size()) return;
  const MutableBytes covered = frame.subspan(offload.checksum_start);
  if (offload.checksum_offset == VirtioHeader::sctp_checksum_offset) {
    finish_sctp(covered);
    return;
  }
  const std::uint16_t checksum = Checksum{}.add(covered).field();
  Field<std::uint16_t>{place}.set(frame, checksum == 0 ? 0xFFFF : checksum);
}

void resolve_checksum(MutableBytes frame, const VirtioHeader& offload) {
  const auto plain = TransportHeader::find(frame, frame.size());
  if (plain && plain->offset == offload.checksum_start && plain->is_unfinished()) return;
  finish_checksum_at(frame, offload);
}

// A NIC checks the checksums of what it merges, and may then leave any value in their place.
bool resolve_merged(FramePool& pool, Payload bytes, const VirtioHeader& offload, Ingress& ingress,
                    Port port) {
  const IpProtocol protocol =
      offload.segmentation == Segmentation::udp ? IpProtocol::udp : IpProtocol::tcp;
  const auto message = offload.needs_checksum()
                           ? NestedMessage::at(offload.checksum_start, bytes.bytes())
                           : NestedMessage::find(bytes.bytes(), protocol);
  if (!message || offload.segment_size == 0 || message->inner.payload_size() == 0) return false;
  const TransportHeader& inner = message->inner;
  if (inner.protocol != protocol) return false;

  if (!message->tunnels.empty() || !TransportHeader::find(bytes.bytes(), bytes.size())) {
    for (Frame& segment : cut_segments(pool, bytes.bytes(), *message, offload.segment_size))
      ingress.receive(port, std::move(segment));
  } else if (inner.is_tcp()) {
    inner.checksum_field().set(bytes.bytes_to_fill(), inner.pseudo_header(inner.size).sum());
    Frame merged = pool.frame({}, std::move(bytes));
    merged.marks().segment_size = offload.segment_size;
    ingress.receive(port, std::move(merged));
  } else {
    ingress.receive_merged(port,
                           {pool, pool.frame({}, std::move(bytes)), inner, offload.segment_size});
  }
  return true;
}

}  // namespace

bool resolve_offload(FramePool& pool, Payload bytes, const VirtioHeader& offload, Ingress& ingress,
                     Port port) {
  if (offload.is_merged()) return resolve_merged(pool, std::move(bytes), offload, ingress, port);
  if (offload.needs_checksum()) resolve_checksum(bytes.bytes_to_fill(), offload);
  ingress.receive(port, pool.frame({}, std::move(bytes)));
  return true;
}

}  // namespace triode
