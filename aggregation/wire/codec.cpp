#include "triode/aggregation/wire/codec.hpp"

#include "triode/emu_core/net/datagram.hpp"

namespace triode {

Message decode_plain(Bytes header) {
  using namespace in_header;
  const Rank source{src_id.get(header)};
  const std::uint32_t index = block_id.get(header);
  const std::uint16_t generation = gen_id.get(header);
  const unsigned bits = flags.get(header);
  return {.kind = MessageKind::contribution,
          .job = job_in(header),
          .source = source,
          .block = {.generation = generation, .index = index},
          .ranks = RankSet{source},
          .value_count = value_count_in(header),
          .aged = (bits & age_op_mask) != 0,
          .final = (bits & final) != 0,
          .degraded = (bits & degraded) != 0};
}

std::optional<FramedMessage> FramedMessage::in(const Frame& frame) {
  std::array<std::uint8_t, DatagramView::max_size + header_size> start{};
  const auto view = DatagramView::parse(frame.read_start(start));
  if (!view || view->udp.payload().size() < header_size) return std::nullopt;
  const std::size_t size = datagram_size(Format::full, value_count_in(view->udp.payload()));
  const std::size_t end = view->payload_offset() + size;
  if (view->payload_size() != size || end > frame.size()) return std::nullopt;
  TrailerBytes trailer{};
  frame.read(end - trailer_size, trailer);
  if (!is_full_message(view->udp.payload(), trailer)) return std::nullopt;
  return FramedMessage{.message = decode_full(view->udp.payload(), trailer),
                       .destination = view->ip.destination(),
                       .destination_port = view->udp.destination_port(),
                       .values_offset = view->payload_offset() + header_size};
}

}  // namespace triode
