#include "triode/experiments/collectives/reliable_streams.hpp"

#include "triode/emu_core/fabric/link.hpp"
#include "triode/emu_core/memory/value_type.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

enum class PacketKind : std::uint8_t { piece, piece_that_asks, acknowledgment };

constexpr Field<PacketKind> kind_field{0};
constexpr Field<std::uint8_t> sender_field{1};
constexpr Field<std::uint16_t> stage_field{2};
// In an acknowledgment: the first that has not come, and the transmission that it answers.
constexpr Field<std::uint32_t> sequence_field{4};
constexpr Field<std::uint32_t> transmission_field{8};
constexpr Field<std::uint32_t> call_field{12};
constexpr Field<std::uint32_t> witness_field{16};
constexpr Field<std::uint64_t> offset_field{20};
constexpr std::size_t acknowledgment_size = 12;

// An acknowledgment covers at most this many packets from the first that is missing, so that its
// bitmap fits the smallest MTU. Later ones cover the rest.
constexpr std::uint32_t max_span = 4096;
constexpr double min_window = 2.0 * ReliableStreams::burst;

// Transmissions are counted modulo 2^32.
bool is_before(std::uint32_t one, std::uint32_t other) {
  return static_cast<std::int32_t>(one - other) < 0;
}

}  // namespace

ReliableStreams::ReliableStreams(Host& host, Setup setup, FrameReceiver receiver)
    : host_{host},
      setup_{std::move(setup)},
      receiver_{std::move(receiver)},
      peers_(setup_.peers.size()),
      window_{static_cast<double>(setup_.max_window)},
      round_trip_{setup_.round_trip} {}

void ReliableStreams::send(Rank to, TensorChunk piece) {
  peers_.at(to.value()).unsent.push_back(std::move(piece));
  wake(to.value());
}

void ReliableStreams::wake(std::size_t peer) {
  if (peers_[peer].can_send() && !std::exchange(peers_[peer].is_waiting, true))
    waiting_.push_back(peer);
}

void ReliableStreams::poll(Time now) {
  if (in_flight_ > 0 && now >= last_progress_ + probe_delay()) probe(now);
  while (!waiting_.empty() && has_room() &&
         link_backlog_ - (now - backlog_time_) <= setup_.max_backlog) {
    const std::size_t peer = waiting_.front();
    waiting_.pop_front();
    peers_[peer].is_waiting = false;
    send_burst(peer, now);
    wake(peer);
  }
}

Time ReliableStreams::next_poll() const {
  const Time probing = in_flight_ > 0 ? last_progress_ + probe_delay() : Time::max();
  if (waiting_.empty() || !has_room()) return probing;
  return std::min(probing,
                  backlog_time_ + std::chrono::ceil<Duration>(link_backlog_) - setup_.max_backlog);
}

void ReliableStreams::send_burst(std::size_t peer, Time now) {
  Peer& own = peers_[peer];
  for (std::size_t left = burst; left > 0 && has_room() && own.can_send(); --left) {
    std::uint32_t sequence = 0;
    if (own.lost.empty()) {
      sequence = own.next_sequence++;
      own.unacknowledged.emplace_hint(own.unacknowledged.end(), sequence,
                                      Sent{.piece = std::move(own.unsent.front())});
      own.unsent.pop_front();
    } else {
      sequence = own.lost.extract(own.lost.begin()).value();
    }
    if (in_flight_++ == 0) last_progress_ = now;
    transmit(peer, sequence, own.unacknowledged.at(sequence),
             left == 1 || !has_room() || !own.can_send(), now);
  }
}

void ReliableStreams::transmit(std::size_t peer, std::uint32_t sequence, Sent& sent, bool asks,
                               Time now) {
  sent.transmission = ++transmissions_;
  sent.time = now;
  const TensorChunk& piece = sent.piece;
  std::array<std::uint8_t, header_size> header{};
  kind_field.set(header, asks ? PacketKind::piece_that_asks : PacketKind::piece);
  sender_field.set(header, static_cast<std::uint8_t>(setup_.rank.value()));
  stage_field.set(header, piece.stage);
  sequence_field.set(header, sequence);
  transmission_field.set(header, sent.transmission);
  call_field.set(header, piece.call);
  witness_field.set(header, piece.witness);
  offset_field.set(header, piece.offset);
  const std::size_t size = piece.count * bytes_per_value;
  const MutableBytes body = host_.send({.to = setup_.peers[peer],
                                        .header = header,
                                        .body_size = size,
                                        .is_length_only = !setup_.has_values});
  std::ranges::copy(piece.values, body.begin());
  occupy_link(header_size + size, now);
}

void ReliableStreams::occupy_link(std::size_t payload, Time now) {
  const std::size_t frame =
      EthernetView::untagged_size + Ipv4View::min_size + UdpView::size + payload;
  const std::chrono::duration<double> time{static_cast<double>(8 * size_on_the_wire(frame)) /
                                           static_cast<double>(setup_.link_rate.bits_per_second)};
  link_backlog_ = std::max(link_backlog_ - (now - std::exchange(backlog_time_, now)), {}) + time;
}

void ReliableStreams::receive(const ReceivedDatagram& datagram, Time now) {
  if (datagram.size() < acknowledgment_size) return;
  const Bytes start = datagram.part(0, acknowledgment_size);
  const std::size_t peer = sender_field.get(start);
  if (peer >= peers_.size() || datagram.from() != setup_.peers[peer]) return;
  if (kind_field.get(start) == PacketKind::acknowledgment) {
    receive_acknowledgment(
        peer, start, datagram.part(acknowledgment_size, datagram.size() - acknowledgment_size),
        now);
  } else {
    receive_piece(peer, datagram.part(0, header_size), datagram, now);
  }
}

void ReliableStreams::receive_piece(std::size_t peer, Bytes header,
                                    const ReceivedDatagram& datagram, Time now) {
  Peer& own = peers_[peer];
  const std::uint32_t sequence = sequence_field.get(header);
  const bool is_next = sequence == own.expected;
  const bool is_new = is_next || (sequence > own.expected && own.ahead.insert(sequence).second);
  if (is_next) ++own.expected;
  while (!own.ahead.empty() && own.ahead.erase(own.expected) > 0) ++own.expected;
  if (kind_field.get(header) == PacketKind::piece_that_asks)
    acknowledge(peer, transmission_field.get(header), now);
  if (!is_new) return;
  const std::size_t size = datagram.size() - header_size;
  const Bytes values = setup_.has_values ? datagram.part(header_size, size) : Bytes{};
  receiver_({.call = call_field.get(header),
             .offset = offset_field.get(header),
             .count = static_cast<std::uint16_t>(size / bytes_per_value),
             .stage = stage_field.get(header),
             .witness = witness_field.get(header),
             .values = {values.begin(), values.end()}});
}

void ReliableStreams::acknowledge(std::size_t peer, std::uint32_t transmission, Time now) {
  const Peer& own = peers_[peer];
  std::array<std::uint8_t, acknowledgment_size> header{};
  kind_field.set(header, PacketKind::acknowledgment);
  sender_field.set(header, static_cast<std::uint8_t>(setup_.rank.value()));
  sequence_field.set(header, own.expected);
  transmission_field.set(header, transmission);
  const std::size_t size =
      own.ahead.empty() ? 0 : (std::min(*own.ahead.rbegin() - own.expected, max_span - 1) / 8) + 1;
  const MutableBytes bitmap =
      host_.send({.to = setup_.peers[peer], .header = header, .body_size = size});
  std::ranges::fill(bitmap, 0);
  for (const std::uint32_t sequence : own.ahead) {
    const std::uint32_t bit = sequence - own.expected;
    if (bit >= max_span) break;
    bitmap[bit / 8] |= static_cast<std::uint8_t>(1U << (bit % 8));
  }
  occupy_link(acknowledgment_size + size, now);
}

void ReliableStreams::receive_acknowledgment(std::size_t peer, Bytes header, Bytes bitmap,
                                             Time now) {
  Peer& own = peers_[peer];
  const std::uint32_t expected = sequence_field.get(header);
  const std::uint32_t answered = transmission_field.get(header);
  const auto has_come = [&](std::uint32_t sequence) {
    const std::uint32_t bit = sequence - expected;
    return sequence < expected ||
           (bit / 8 < bitmap.size() && ((bitmap[bit / 8] >> (bit % 8)) & 1U) != 0);
  };
  const std::size_t end_of_answer = expected + (8 * bitmap.size());
  auto each = own.unacknowledged.begin();
  while (each != own.unacknowledged.end() && each->first < end_of_answer) {
    auto& [sequence, sent] = *each;
    if (has_come(sequence)) {
      if (sent.transmission == answered) round_trip_ += (now - sent.time - round_trip_) / 8;
      if (own.lost.erase(sequence) == 0) --in_flight_;
      window_ = std::min(window_ + (1 / window_), static_cast<double>(setup_.max_window));
      each = own.unacknowledged.erase(each);
      continue;
    }
    if (is_before(sent.transmission, answered) && own.lost.insert(sequence).second) {
      --in_flight_;
      if (!is_before(sent.transmission, recovery_end_)) {
        window_ = std::max(window_ / 2, std::min(window_, min_window));
        recovery_end_ = transmissions_;
      }
    }
    ++each;
  }
  last_progress_ = now;
  unanswered_probes_ = 0;
  wake(peer);
}

// The answer to a peer's newest packet shows which of the others were lost.
void ReliableStreams::probe(Time now) {
  for (std::size_t peer = 0; peer < peers_.size(); ++peer) {
    Peer& own = peers_[peer];
    if (own.unacknowledged.size() == own.lost.size()) continue;
    auto& [sequence, sent] = *own.unacknowledged.rbegin();
    in_flight_ += own.lost.erase(sequence);
    transmit(peer, sequence, sent, true, now);
  }
  last_progress_ = now;
  ++unanswered_probes_;
}

Duration ReliableStreams::probe_delay() const {
  const Duration usual = (2 * round_trip_) + setup_.max_backlog;
  return std::max(usual, std::min<Duration>(
                             usual * (1 << std::min<std::size_t>(unanswered_probes_, 16)), 100ms));
}

}  // namespace triode
