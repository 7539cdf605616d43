#include "triode/emu_core/net/segments.hpp"

namespace triode {
namespace {

constexpr Field<std::uint16_t> ipv4_id_field{4};
constexpr Field<std::uint32_t> tcp_sequence_field{4};
constexpr Field<std::uint8_t> tcp_flags_field{13};
constexpr unsigned flags_of_the_first = 0x80;  // CWR
constexpr unsigned flags_of_the_last = 0x09;   // PSH and FIN

struct Piece {
  std::size_t number;
  std::size_t offset;
  std::size_t size;
};

void fit_ip_header(MutableBytes header, bool is_ipv6, std::size_t payload_size,
                   std::size_t number) {
  const std::size_t total = header.size() + payload_size;
  if (is_ipv6) {
    Transport::ipv6_length_field.set(
        header, static_cast<std::uint16_t>(total - Transport::ipv6_header_size));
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
  replace(ipv4_id_field, ipv4_id_field.get(header) + number);
  replace(Ipv4View::checksum_field, 0);
  Ipv4View::checksum_field.set(header, sum.field());
}

void fit_headers(MutableBytes headers, const Transport& transport, const Piece& piece) {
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

}  // namespace

std::vector<Frame> cut_segments(FramePool& pool, const Frame& merged, const Transport& transport,
                                std::size_t segment_size) {
  std::array<std::uint8_t, Frame::max_headers> storage{};
  const MutableBytes headers = MutableBytes{storage}.first(transport.payload_offset());
  const std::size_t total = transport.payload_size();
  merged.read(0, headers);
  std::vector<Frame> segments;
  segments.reserve((total / segment_size) + 1);
  for (std::size_t offset = 0; offset < total; offset += segment_size) {
    const std::size_t size = std::min(segment_size, total - offset);
    const Piece piece{.number = segments.size(), .offset = offset, .size = size};
    Frame& segment =
        segments.emplace_back(pool.frame(headers, merged.slice(headers.size() + offset, size)));
    fit_headers(segment.edit_headers(), transport, piece);
    segment.marks().checksum_unfinished = true;
  }
  return segments;
}

// A finished checksum may be a corrupt one, which cutting would hide.
std::optional<std::size_t> tcp_segment_size(const Frame& frame, const Transport& transport,
                                            std::size_t mtu) {
  constexpr std::size_t largest_packet = 0xFFFF;
  const std::size_t repeated = transport.payload_offset() - transport.ip_offset;
  if (!transport.is_tcp() || !transport.is_unfinished() || repeated >= mtu) return std::nullopt;
  std::size_t size = std::min(mtu, largest_packet) - repeated;
  if (const std::size_t senders = frame.marks().segment_size; senders != 0) {
    size = std::min(size, senders);
  }
  return transport.payload_size() > size ? std::optional{size} : std::nullopt;
}

void finish_checksum(MutableBytes frame) {
  const auto transport = Transport::find(frame, frame.size());
  if (!transport || !transport->is_unfinished()) return;
  const Checksum sum = Checksum{}.add(frame.subspan(transport->offset, transport->size));
  transport->checksum_field().set(frame, transport->on_the_wire(sum.field()));
}

}  // namespace triode
