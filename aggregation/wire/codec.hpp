// Reads and writes the bytes of a message. It is inline, as every block passes through it.
#pragma once

#include "triode/aggregation/wire/message.hpp"
#include "triode/emu_core/in_place.hpp"

namespace triode {

namespace in_header {
inline constexpr Field<std::uint8_t> job_id{0};
inline constexpr Field<std::uint32_t> block_id{1};
inline constexpr Field<std::uint8_t> flags{5};
inline constexpr Field<std::uint8_t> src_id{6};
inline constexpr Field<std::uint8_t> src_cnt{7};
inline constexpr Field<std::uint16_t> gen_id{8};
inline constexpr Field<std::uint16_t> grad_cnt{10};

inline constexpr unsigned age_op_mask = 0xF0;
inline constexpr unsigned aged = 0x10;
inline constexpr unsigned final = 0x08;
inline constexpr unsigned degraded = 0x04;
inline constexpr unsigned grad_cnt_mask = 0x0FFF;
}  // namespace in_header

namespace in_trailer {
inline constexpr Field<std::uint8_t> version{0};
inline constexpr Field<MessageKind> kind{1};
inline constexpr Field<std::uint8_t> flags{2};
inline constexpr Field<std::uint8_t> relays{3};
inline constexpr Field<std::uint32_t> epoch{4};
inline constexpr Field<std::uint64_t> seq{8};
inline constexpr Field<std::uint16_t> attempt{16};
inline constexpr Field<std::uint64_t> tensor_length{16};  // its low 48 bits
inline constexpr Field<std::uint32_t> generation{24};
// The bitmap is one 256-bit number, so its lowest word comes last.
constexpr Field<std::uint64_t> bitmap_word(std::size_t word) { return {52 - (8 * word)}; }

inline constexpr unsigned resent = 0x01;
inline constexpr unsigned overflow = 0x02;
inline constexpr unsigned integers = 0x04;
inline constexpr unsigned unmerged = 0x08;
inline constexpr unsigned responsive = 0x10;
inline constexpr unsigned congested = 0x20;
inline constexpr unsigned calls_for_state = 0x40;
}  // namespace in_trailer

inline constexpr std::uint8_t protocol_version = 1;

constexpr unsigned bit_if(bool is_set, unsigned bit) { return is_set ? bit : 0; }

constexpr bool is_known(MessageKind kind) {
  return (kind >= MessageKind::contribution && kind <= MessageKind::expect) ||
         (kind >= MessageKind::result && kind <= MessageKind::assignment);
}

inline void write_header(const Message& message, std::span<std::uint8_t, header_size> header) {
  using namespace in_header;
  job_id.set(header, static_cast<std::uint8_t>(message.job.value()));
  block_id.set(header, message.block.index);
  flags.set(header,
            static_cast<std::uint8_t>(bit_if(message.aged, aged) | bit_if(message.final, final) |
                                      bit_if(message.degraded, degraded)));
  src_id.set(header, static_cast<std::uint8_t>(message.source.value()));
  src_cnt.set(header, static_cast<std::uint8_t>(message.ranks.size()));
  gen_id.set(header, static_cast<std::uint16_t>(message.block.generation));
  grad_cnt.set(header, static_cast<std::uint16_t>(message.value_count));
}

inline void write_trailer(const Message& message, std::span<std::uint8_t, trailer_size> trailer) {
  using namespace in_trailer;
  version.set(trailer, protocol_version);
  kind.set(trailer, message.kind);
  flags.set(
      trailer,
      static_cast<std::uint8_t>(
          bit_if(message.resent, resent) | bit_if(message.overflow, overflow) |
          bit_if(message.values == ValueType::int32, integers) |
          bit_if(message.unmerged, unmerged) | bit_if(message.responsive, responsive) |
          bit_if(message.congested, congested) | bit_if(message.calls_for_state, calls_for_state)));
  relays.set(trailer, message.relays);
  epoch.set(trailer, message.epoch.value());
  seq.set(trailer, message.block.seq);
  tensor_length.set(trailer, message.block.tensor_length);
  attempt.set(trailer, message.block.attempt);
  generation.set(trailer, message.block.generation);
  const RankSet::Words& words = message.ranks.words();
  for (std::size_t word = 0; word < words.size(); ++word)
    bitmap_word(word).set(trailer, words[word]);
}

inline HeaderBytes encode_header(const Message& message) {
  HeaderBytes header{};
  write_header(message, header);
  return header;
}

inline TrailerBytes encode_trailer(const Message& message) {
  TrailerBytes trailer{};
  write_trailer(message, trailer);
  return trailer;
}

// Writes the header and trailer of a `full` datagram, and returns the place for its values.
inline MutableBytes frame_message(const Message& message, MutableBytes datagram) {
  write_header(message, datagram.first<header_size>());
  write_trailer(message,
                datagram.subspan(header_size + message.values_size()).first<trailer_size>());
  return datagram.subspan(header_size, message.values_size());
}

inline JobId job_in(Bytes header) { return JobId{in_header::job_id.get(header)}; }

inline std::size_t value_count_in(Bytes header) {
  return in_header::grad_cnt.get(header) & in_header::grad_cnt_mask;
}

inline std::size_t sum_count_in(Bytes header) { return in_header::src_cnt.get(header); }

// False if the trailer is of another version or an unknown kind, or contradicts the header.
inline bool is_full_message(Bytes header, Bytes trailer) {
  using namespace in_trailer;
  return trailer.size() == trailer_size && version.get(trailer) == protocol_version &&
         is_known(kind.get(trailer)) &&
         in_header::gen_id.get(header) == static_cast<std::uint16_t>(generation.get(trailer));
}

// Requires is_full_message().
inline Message decode_full(Bytes header, Bytes trailer) {
  using namespace in_trailer;
  const auto word = [&](std::size_t index) { return bitmap_word(index).get(trailer); };
  const unsigned header_bits = in_header::flags.get(header);
  const unsigned bits = flags.get(trailer);
  return Message{.kind = kind.get(trailer),
                 .job = job_in(header),
                 .source = Rank{in_header::src_id.get(header)},
                 .epoch = Epoch{epoch.get(trailer)},
                 .block = {.seq = seq.get(trailer),
                           .tensor_length = tensor_length.get(trailer) & max_tensor_length,
                           .attempt = attempt.get(trailer),
                           .generation = generation.get(trailer),
                           .index = in_header::block_id.get(header)},
                 .ranks = RankSet{RankSet::Words{word(0), word(1), word(2), word(3)}},
                 .value_count = value_count_in(header),
                 .values = (bits & integers) != 0 ? ValueType::int32 : ValueType::float32,
                 .relays = relays.get(trailer),
                 .aged = (header_bits & in_header::age_op_mask) != 0,
                 .final = (header_bits & in_header::final) != 0,
                 .degraded = (header_bits & in_header::degraded) != 0,
                 .resent = (bits & resent) != 0,
                 .overflow = (bits & overflow) != 0,
                 .unmerged = (bits & unmerged) != 0,
                 .responsive = (bits & responsive) != 0,
                 .congested = (bits & congested) != 0,
                 .calls_for_state = (bits & calls_for_state) != 0};
}

Message decode_plain(Bytes header);

struct Datagram {
  // Takes a whole datagram in the `full` format.
  static std::optional<Datagram> parse(Bytes bytes);

  Message message;
  Bytes values;
  Ecn ecn = Ecn::not_capable;  // as it arrived
};

inline std::optional<Datagram> Datagram::parse(Bytes bytes) {
  std::optional<Datagram> parsed;
  if (bytes.size() >= header_size &&
      bytes.size() == datagram_size(Format::full, value_count_in(bytes)) &&
      is_full_message(bytes, bytes.last(trailer_size))) {
    parsed.emplace(InPlace{[&] {
      return Datagram{.message = decode_full(bytes, bytes.last(trailer_size)),
                      .values = bytes.first(bytes.size() - trailer_size).subspan(header_size)};
    }});
  }
  return parsed;
}

// A `full` message in a frame that holds exactly one datagram. Checksums are not verified.
struct FramedMessage {
  static std::optional<FramedMessage> in(const Frame& frame);

  Message message;
  Ipv4Address destination;
  std::uint16_t destination_port;
  std::size_t values_offset;
};

}  // namespace triode
