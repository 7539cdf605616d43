#include "triode/packet_threads/likeness.hpp"

#include <algorithm>

namespace triode {
namespace {

bool needs_no_check(const DatagramView& view, const Frame& frame) {
  return view.ip.header_is_intact() && frame.marks().bytes_cut == 0 &&
         view.ethernet.header_size() + view.ip.total_length() <= frame.size() &&
         (view.udp.checksum() == 0 || view.checksum_is_unfinished());
}

// The sum of the two fields of an IPv4 header that differ within a burst. If the rest is the same,
// the header is intact exactly if this is the same too.
std::uint16_t sum_of_id_and_checksum(Bytes ip_header) {
  return Checksum{}
      .add_number(0xFFFF)  // so that both forms of zero fold to the same
      .add_number(Ipv4View::id_field.get(ip_header))
      .add_number(Ipv4View::checksum_field.get(ip_header))
      .sum();
}

}  // namespace

Likeness::Likeness(Alike alike, const Frame& first) : alike_{alike}, frame_size_{first.size()} {
  const Bytes start = first.read_start(headers_);
  if (alike == Alike::ethernet) {
    // A frame that ends within a tag has other bytes in its header than a longer one has.
    const auto ethernet =
        start.size() >= EthernetView::max_size ? EthernetView::parse(start) : std::nullopt;
    if (ethernet) headers_size_ = ethernet->header_size();
  } else if (const auto view = DatagramView::parse(start); view && needs_no_check(*view, first)) {
    ip_offset_ = view->ethernet.header_size();
    headers_size_ = view->payload_offset();
  }
}

bool Likeness::matches(const Frame& packet) const {
  std::array<std::uint8_t, DatagramView::max_size> spare;
  const Bytes ours = Bytes{headers_}.first(headers_size_);
  const Bytes theirs = packet.view_start(MutableBytes{spare}.first(headers_size_));
  if (theirs.size() < ours.size()) return false;
  if (alike_ == Alike::ethernet) return std::ranges::equal(ours, theirs);

  if (packet.size() != frame_size_ || packet.marks().bytes_cut != 0) return false;
  if (std::ranges::equal(ours, theirs)) return true;
  const auto agree = [&](std::size_t first, std::size_t end) {
    return std::ranges::equal(ours.first(end).subspan(first), theirs.first(end).subspan(first));
  };
  const std::size_t id = ip_offset_ + Ipv4View::id_field.offset;
  const std::size_t checksum = ip_offset_ + Ipv4View::checksum_field.offset;
  return agree(0, id) && agree(id + 2, checksum) && agree(checksum + 2, headers_size_) &&
         sum_of_id_and_checksum(ours.subspan(ip_offset_)) ==
             sum_of_id_and_checksum(theirs.subspan(ip_offset_));
}

}  // namespace triode
