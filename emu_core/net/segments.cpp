#include "triode/emu_core/net/segments.hpp"

#include "triode/emu_core/net/copy_bytes.hpp"

namespace triode {
namespace {

constexpr Field<std::uint32_t> tcp_sequence_field{4};
constexpr Field<std::uint8_t> tcp_flags_field{13};
constexpr unsigned flags_of_the_first = 0x80;  // CWR
constexpr unsigned flags_of_the_last = 0x09;   // PSH and FIN

struct Piece {
  std::size_t number;
  std::size_t offset;
  std::size_t size;
};

// Linux gives a merged packet of over 64 KiB a jumbogram's option, which no segment may have.
void blank_jumbo_option(MutableBytes ipv6_headers) {
  constexpr Field<std::uint16_t> first_option{IpPacket::ipv6_header_size + 2};
  constexpr std::uint16_t jumbo_payload = 0xC204;
  constexpr std::uint16_t padding = 0x0104;
  const bool has_hop_by_hop_options = ipv6_headers[6] == 0;
  if (!has_hop_by_hop_options || first_option.get(ipv6_headers) != jumbo_payload) return;
  first_option.set(ipv6_headers, padding);
  Field<std::uint32_t>{first_option.offset + 2}.set(ipv6_headers, 0);
}

void fit_ip_header(MutableBytes header, bool is_ipv6, std::size_t payload_size,
                   std::size_t number) {
  const std::size_t total = header.size() + payload_size;
  if (is_ipv6) {
    IpPacket::ipv6_length_field.set(header,
                                    static_cast<std::uint16_t>(total - IpPacket::ipv6_header_size));
    blank_jumbo_option(header);
    return;
  }
  // Adding a number's complement takes it out of the sum, which is quicker than summing afresh.
  Checksum sum = Checksum{}.add(header);
  const auto replace = [&](Field<std::uint16_t> field, std::size_t value) {
    sum.add_number(static_cast<std::uint16_t>(~field.get(header)))
        .add_number(static_cast<std::uint16_t>(value));
    field.set(header, static_cast<std::uint16_t>(value));
  };
  replace(Ipv4View::total_length_field, total);
  replace(Ipv4View::id_field, Ipv4View::id_field.get(header) + number);
  replace(Ipv4View::checksum_field, 0);
  Ipv4View::checksum_field.set(header, sum.field());
}

void fit_headers(MutableBytes headers, const TransportHeader& transport, const Piece& piece) {
  const std::size_t length = transport.header_size + piece.size;
  fit_ip_header(headers.first(transport.offset).subspan(transport.ip_offset), transport.is_ipv6,
                length, piece.number);
  transport.checksum_field().set(headers, transport.pseudo_header(length).sum());

  const MutableBytes header = headers.subspan(transport.offset);
  if (!transport.is_tcp()) {
    UdpView::length_field.set(header, static_cast<std::uint16_t>(length));
    return;
  }
  tcp_sequence_field.set(header,
                         static_cast<std::uint32_t>(tcp_sequence_field.get(header) + piece.offset));
  unsigned flags = tcp_flags_field.get(header);
  if (piece.offset > 0) flags &= ~flags_of_the_first;
  if (piece.offset + piece.size < transport.payload_size()) flags &= ~flags_of_the_last;
  tcp_flags_field.set(header, static_cast<std::uint8_t>(flags));
}

// Fixes a tunnel's lengths and checksums for one segment, whose inner packet must be final. A
// checksum that the sender left out stays out.
void fit_tunnel(MutableBytes frame, const IpPacket& tunnel, std::size_t number) {
  const MutableBytes payload = frame.subspan(tunnel.payload_offset);
  fit_ip_header(frame.first(tunnel.payload_offset).subspan(tunnel.offset), tunnel.is_ipv6,
                payload.size(), number);
  if (tunnel.protocol == IpProtocol::udp) {
    const auto length = static_cast<std::uint16_t>(payload.size());
    UdpView::length_field.set(payload, length);
    if (UdpView::checksum_field.get(payload) == 0) return;
    UdpView::checksum_field.set(payload, 0);
    const std::uint16_t sum = Checksum{tunnel.addresses}.add_number(length).add(payload).field();
    UdpView::checksum_field.set(payload, sum == 0 ? 0xFFFF : sum);
  } else if (tunnel.protocol == IpProtocol::gre && Gre::has_checksum(payload)) {
    Gre::checksum_field.set(payload, 0);
    Gre::checksum_field.set(payload, Checksum{}.add(payload).field());
  }
}

}  // namespace

Segments::Segments(FramePool& pool, Frame merged, const TransportHeader& transport,
                   std::size_t segment_size)
    : pool_{&pool},
      merged_{std::move(merged)},
      transport_{transport},
      segment_size_{segment_size} {}

Frame Segments::take() {
  if (!next_is_like_last()) return take_afresh();
  Frame segment = pool_->frame(Bytes{template_}.first(headers_size()), {});
  segment.marks().checksum_unfinished = true;
  advance(segment);
  return segment;
}

void Segments::advance(Frame& last) {
  const auto id = static_cast<std::uint16_t>(first_id_ + taken_++);
  const std::size_t offset = headers_size() + std::exchange(offset_, offset_ + segment_size_);
  const MutableBytes ip_header =
      last.edit_headers().subspan(transport_.ip_offset, Ipv4View::min_size);
  Ipv4View::id_field.set(ip_header, id);
  Ipv4View::checksum_field.set(ip_header, Checksum{ip_sum_}.add_number(id).field());
  last.replace_payload(merged_.slice(offset, segment_size_));
}

Frame Segments::take_afresh() {
  const Piece piece{.number = taken_++,
                    .offset = offset_,
                    .size = std::min(segment_size_, payload_size() - offset_)};
  offset_ += piece.size;
  Frame segment =
      pool_->blank_frame(headers_size(), merged_.slice(headers_size() + piece.offset, piece.size));
  const MutableBytes headers = segment.edit_headers();
  merged_.read(0, headers);
  fit_headers(headers, transport_, piece);
  segment.marks().checksum_unfinished = true;

  if (piece.number == 0 && !transport_.is_tcp() && !transport_.is_ipv6) {
    has_template_ = true;
    copy_bytes(template_, headers);
    const MutableBytes ip_header =
        MutableBytes{template_}.first(transport_.offset).subspan(transport_.ip_offset);
    first_id_ = Ipv4View::id_field.get(ip_header);
    Ipv4View::id_field.set(ip_header, 0);
    Ipv4View::checksum_field.set(ip_header, 0);
    ip_sum_.add(ip_header);
  }
  return segment;
}

std::vector<Frame> Segments::take_all() {
  std::vector<Frame> segments;
  segments.reserve(count());
  while (!empty()) segments.push_back(take());
  return segments;
}

std::vector<Frame> cut_segments(FramePool& pool, Bytes merged, const NestedMessage& message,
                                std::size_t segment_size) {
  const TransportHeader& inner = message.inner;
  const Bytes headers = merged.first(inner.payload_offset());
  const std::size_t total = inner.payload_size();
  std::vector<Frame> segments;
  for (std::size_t offset = 0; offset < total; offset += segment_size) {
    const std::size_t size = std::min(segment_size, total - offset);
    const Piece piece{.number = segments.size(), .offset = offset, .size = size};
    Payload segment = pool.payload(headers.size() + size);
    const MutableBytes bytes = segment.bytes_to_fill();
    std::ranges::copy(headers, bytes.begin());
    std::ranges::copy(merged.subspan(headers.size() + offset, size), bytes.last(size).begin());
    fit_headers(bytes, inner, piece);
    const Checksum sum = Checksum{}.add(bytes.subspan(inner.offset));
    inner.checksum_field().set(bytes, inner.on_the_wire(sum.field()));
    for (std::size_t depth = message.tunnels.size(); depth > 0; --depth) {
      fit_tunnel(bytes, message.tunnels[depth - 1], piece.number);
    }
    segments.push_back(pool.frame({}, std::move(segment)));
  }
  return segments;
}

// Only a frame with an unfinished checksum is cut. A finished one may be corrupt, and cutting would
// hide that.
std::optional<std::size_t> tcp_segment_size(const Frame& frame, const TransportHeader& transport,
                                            std::size_t mtu) {
  constexpr std::size_t max_packet = 0xFFFF;
  const std::size_t repeated = transport.payload_offset() - transport.ip_offset;
  if (!transport.is_tcp() || !transport.is_unfinished() || repeated >= mtu) return std::nullopt;
  std::size_t size = std::min(mtu, max_packet) - repeated;
  if (const std::size_t senders = frame.marks().segment_size; senders != 0) {
    size = std::min(size, senders);
  }
  return transport.payload_size() > size ? std::optional{size} : std::nullopt;
}

void finish_checksum(MutableBytes frame) {
  const auto transport = TransportHeader::find(frame, frame.size());
  if (!transport || !transport->is_unfinished()) return;
  const Checksum sum = Checksum{}.add(frame.subspan(transport->offset, transport->size));
  transport->checksum_field().set(frame, transport->on_the_wire(sum.field()));
}

}  // namespace triode
