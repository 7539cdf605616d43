#include "triode/emu_core/net/segments.hpp"

namespace triode {

Frame cut_segment(FramePool& pool, const Frame& merged, const DatagramView& view,
                  std::size_t offset, std::size_t size) {
  std::array<std::uint8_t, DatagramView::max_size> storage{};
  const MutableBytes headers = MutableBytes{storage}.first(view.payload_offset());
  merged.read(0, headers);
  view.resize(headers, size);
  Frame segment = pool.frame(headers, merged.slice(headers.size() + offset, size));
  segment.marks().checksum_unfinished = true;
  return segment;
}

void finish_checksum(MutableBytes frame) {
  const auto view = DatagramView::parse(frame);
  if (!view || view->udp_offset() + view->udp.length() > frame.size()) return;
  const MutableBytes udp = frame.subspan(view->udp_offset(), view->udp.length());
  const std::uint16_t checksum = Checksum{}.add(udp).field();
  UdpView::checksum_field.set(udp, checksum == 0 ? 0xFFFF : checksum);  // zero would mean "none"
}

}  // namespace triode
