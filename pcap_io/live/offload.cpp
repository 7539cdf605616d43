#include "triode/pcap_io/live/offload.hpp"

#include <iterator>

#include "triode/emu_core/net/segments.hpp"

namespace triode {
namespace {

// As a NIC would, with no idea of the protocol: inside a tunnel, say.
void finish_blindly(MutableBytes frame, const VirtioHeader& offload) {
  const std::size_t place = std::size_t{offload.checksum_start} + offload.checksum_offset;
  if (place + 2 > frame.size()) return;
  const std::uint16_t checksum = Checksum{}.add(frame.subspan(offload.checksum_start)).field();
  Field<std::uint16_t>{place}.set(frame, checksum == 0 ? 0xFFFF : checksum);
}

}  // namespace

void absorb_offload(FramePool& pool, Bytes bytes, const VirtioHeader& offload,
                    std::vector<Frame>& frames) {
  const bool is_merged =
      offload.segmentation != VirtioHeader::Segmentation::none && offload.segment_size != 0;
  auto transport = offload.needs_checksum() ? Transport::find(bytes, bytes.size()) : std::nullopt;
  if (transport && (!transport->is_unfinished() || transport->offset != offload.checksum_start)) {
    transport.reset();
  }

  Payload payload = pool.payload(bytes);
  if (offload.needs_checksum() && !transport) finish_blindly(payload.bytes_to_fill(), offload);
  Frame frame = pool.frame({}, std::move(payload));
  if (is_merged && transport && !transport->is_tcp()) {
    std::ranges::move(cut_segments(pool, frame, *transport, offload.segment_size),
                      std::back_inserter(frames));
    return;
  }
  if (is_merged && transport) frame.marks().segment_size = offload.segment_size;
  frames.push_back(std::move(frame));
}

std::optional<VirtioHeader> plan_offload(const Frame& frame, std::size_t mtu) {
  std::array<std::uint8_t, Frame::max_headers> storage{};
  const Bytes start = frame.view_start(storage);
  const auto ethernet = EthernetView::parse(start);
  const bool fits = !ethernet || frame.size() - ethernet->header_size() <= mtu;

  // Any other checksum is left as it is, so a corrupt one stays corrupt.
  const auto transport = Transport::find(start, frame.size());
  if (!transport || !transport->is_unfinished()) {
    return fits ? std::optional{VirtioHeader{}} : std::nullopt;
  }
  VirtioHeader plan{.flags = VirtioHeader::checksum_flag,
                    .headers_size = static_cast<std::uint16_t>(transport->payload_offset()),
                    .checksum_start = static_cast<std::uint16_t>(transport->offset),
                    .checksum_offset = static_cast<std::uint16_t>(
                        transport->checksum_field().offset - transport->offset)};
  if (const auto segment_size = tcp_segment_size(frame, *transport, mtu)) {
    using enum VirtioHeader::Segmentation;
    plan.segmentation = transport->is_ipv6 ? tcp_ipv6 : tcp_ipv4;
    plan.segment_size = static_cast<std::uint16_t>(*segment_size);
    return plan;
  }
  if (!fits || (frame.marks().exceeded_mtu && !transport->is_tcp())) return std::nullopt;
  return plan;
}

VirtioHeader plan_joined_datagrams(const DatagramView& each) {
  return {.flags = VirtioHeader::checksum_flag,
          .segmentation = VirtioHeader::Segmentation::udp,
          .headers_size = static_cast<std::uint16_t>(each.payload_offset()),
          .segment_size = static_cast<std::uint16_t>(each.payload_size()),
          .checksum_start = static_cast<std::uint16_t>(each.udp_offset()),
          .checksum_offset = static_cast<std::uint16_t>(UdpView::checksum_field.offset)};
}

}  // namespace triode
