#include "triode/straggler/analysis/observed_message.hpp"

#include "triode/emu_core/net/datagram.hpp"

namespace triode {
namespace {

using Completeness = ObservedMessage::Completeness;

// A UDP payload, of which only the start may have been captured.
class CapturedPayload {
 public:
  CapturedPayload(const Frame& frame, const DatagramView& view)
      : frame_{frame}, start_{view.payload_offset()}, size_{view.payload_size()} {}

  [[nodiscard]] std::size_t size() const { return size_; }

  template <class Array>
  [[nodiscard]] std::optional<Array> read(std::size_t offset) const {
    Array bytes{};
    if (offset + bytes.size() > std::min(size_, frame_.size() - start_)) return std::nullopt;
    frame_.read(start_ + offset, bytes);
    return bytes;
  }

 private:
  const Frame& frame_;
  std::size_t start_;
  std::size_t size_;
};

std::optional<TrailerBytes> trailer_of(const CapturedPayload& payload, std::size_t offset,
                                       Bytes header) {
  return payload.read<TrailerBytes>(offset + datagram_size(Format::plain, value_count_in(header)));
}

// Merged datagrams all have the first one's size, but for the last.
std::optional<Format> format_of(const CapturedPayload& payload, Bytes header, bool is_known_port) {
  const auto trailer = trailer_of(payload, 0, header);
  if (trailer && is_full_message(header, *trailer)) return Format::full;
  if (!is_known_port) return std::nullopt;

  const std::size_t plain = datagram_size(Format::plain, value_count_in(header));
  const std::size_t full = datagram_size(Format::full, value_count_in(header));
  const bool fits_plain = payload.size() % plain == 0;
  if (!trailer && payload.size() >= full && (payload.size() % full == 0 || !fits_plain)) {
    return Format::full;
  }
  return fits_plain ? std::optional{Format::plain} : std::nullopt;
}

// Without the trailer, the kind follows from who sent it, and from its size.
std::optional<ObservedMessage> from_header(Bytes header, Completeness completeness) {
  ObservedMessage observed{.completeness = completeness,
                           .message = decode_plain(header),
                           .sum_count = sum_count_in(header)};
  Message& message = observed.message;
  const bool is_from_root = message.source == root_rank;
  if (is_from_root) message.kind = MessageKind::result;
  if (completeness == Completeness::plain) return observed;

  const bool names_no_block = message.block.generation == 0 && message.block.index == 0;
  if (names_no_block && !is_from_root && observed.sum_count == 0 &&
      message.values_size() == sizeof(Join::Body)) {
    message.kind = MessageKind::join;
    return observed;
  }
  const bool may_be_offer = names_no_block && message.values_size() == sizeof(Offer::Body);
  return observed.sum_count == 0 || may_be_offer ? std::nullopt : std::optional{observed};
}

std::optional<ObservedMessage> from_full(const CapturedPayload& payload, std::size_t offset,
                                         Bytes header) {
  const auto trailer = trailer_of(payload, offset, header);
  if (!trailer) return from_header(header, Completeness::header_only);
  if (!is_full_message(header, *trailer)) return std::nullopt;

  const Message message = decode_full(header, *trailer);
  ObservedMessage observed{.message = message, .sum_count = message.ranks.size()};
  if (message.kind == MessageKind::offer) {
    const auto body = payload.read<Offer::Body>(offset + header_size);
    if (const auto offer = body ? Offer::decode(message, *body) : std::nullopt)
      observed.terms = offer->terms;
  } else if (message.kind == MessageKind::assignment) {
    if (const auto body = payload.read<Assignment::Body>(offset + header_size))
      observed.assignment = Assignment::decode(*body);
  }
  return observed;
}

}  // namespace

bool for_each_message(const Frame& frame, const std::set<std::uint16_t>& ports,
                      const std::function<void(const ObservedMessage&)>& visit) {
  std::array<std::uint8_t, DatagramView::max_size> start{};
  const auto view = DatagramView::parse(frame.read_start(start));
  if (!view || view->payload_size() < header_size) return true;
  const bool is_known_port =
      ports.contains(view->udp.destination_port()) || ports.contains(view->udp.source_port());
  const CapturedPayload payload{frame, *view};
  const auto first = payload.read<HeaderBytes>(0);
  if (!first) return !is_known_port;
  const auto format = format_of(payload, *first, is_known_port);
  if (!format) return true;

  const std::size_t size = datagram_size(*format, value_count_in(*first));
  std::optional<ObservedMessage> observed;
  for (std::size_t offset = 0; offset < payload.size(); offset += size) {
    if (const auto header = payload.read<HeaderBytes>(offset)) {
      observed = format == Format::full ? from_full(payload, offset, *header)
                                        : from_header(*header, Completeness::plain);
    } else if (observed && !observed->message.final && offset + header_size <= payload.size()) {
      observed->completeness = Completeness::inferred;
      ++observed->message.block.index;
    } else {
      break;
    }
    if (!observed) continue;
    observed->is_marked = observed->message.congested || view->ip.ecn() == Ecn::congestion;
    observed->source = view->ip.source();
    observed->destination = view->ip.destination();
    visit(*observed);
  }
  return true;
}

}  // namespace triode
