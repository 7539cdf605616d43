#include "triode/pcap_io/live/offload.hpp"

#include "triode/emu_core/net/segments.hpp"

namespace triode {

std::optional<VirtioHeader> plan_offload(const Frame& frame, std::size_t mtu) {
  std::array<std::uint8_t, Frame::max_headers> storage{};
  const Bytes start = frame.view_start(storage);
  const auto ethernet = EthernetView::parse(start);
  const bool fits = !ethernet || frame.size() - ethernet->header_size() <= mtu;

  // Any other checksum is left as it is, so a corrupt one stays corrupt.
  const auto transport = TransportHeader::find(start, frame.size());
  if (!transport || !transport->is_unfinished()) {
    return fits ? std::optional{VirtioHeader{}} : std::nullopt;
  }
  VirtioHeader plan = unfinished(*transport);
  plan.headers_size = static_cast<std::uint16_t>(transport->payload_offset());
  if (const auto segment_size = tcp_segment_size(frame, *transport, mtu)) {
    using enum VirtioHeader::Segmentation;
    plan.segmentation = transport->is_ipv6 ? tcp_ipv6 : tcp_ipv4;
    plan.segment_size = static_cast<std::uint16_t>(*segment_size);
    return plan;
  }
  return fits ? std::optional{plan} : std::nullopt;
}

VirtioHeader plan_merged_datagrams(std::size_t udp_offset, std::size_t payload_size) {
  VirtioHeader plan = unfinished_at(udp_offset, UdpView::checksum_field.offset);
  plan.segmentation = VirtioHeader::Segmentation::udp;
  plan.headers_size = static_cast<std::uint16_t>(udp_offset + UdpView::size);
  plan.segment_size = static_cast<std::uint16_t>(payload_size);
  return plan;
}

}  // namespace triode
