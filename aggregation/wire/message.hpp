// A datagram of the aggregation protocol: Trio-ML's header, 32-bit values and, in the `full`
// format, a trailer. docs/reference/protocol.md has the layout.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "triode/aggregation/wire/rank_set.hpp"
#include "triode/emu_core/memory/value_type.hpp"
#include "triode/emu_core/net/frame.hpp"
#include "triode/emu_core/net/headers.hpp"

namespace triode {

using JobId = Id<struct JobKind>;
// Names one run of a job. Zero names none.
using Epoch = Id<struct EpochKind>;

enum class Format : std::uint8_t { full, plain };
enum class CongestionControl : std::uint8_t { ecn, none };

inline constexpr std::uint16_t default_udp_port = 12'000;
inline constexpr std::uint32_t max_job_id = 255;
inline constexpr Rank root_rank{255};
// Partials that are each other's parents would otherwise pass a packet round for ever.
inline constexpr std::uint8_t max_relays = 16;

inline constexpr std::size_t header_size = 12;
inline constexpr std::size_t trailer_size = 60;
inline constexpr std::size_t max_full_block = 4095;
inline constexpr std::size_t max_plain_block = 1024;
inline constexpr std::uint64_t max_tensor_length = (std::uint64_t{1} << 48U) - 1;

using HeaderBytes = std::array<std::uint8_t, header_size>;
using TrailerBytes = std::array<std::uint8_t, trailer_size>;

enum class MessageKind : std::uint8_t {
  // From a worker.
  contribution = 1,
  request = 2,
  present = 3,
  join = 4,
  subscribe = 5,
  enlist = 6,
  resume = 7,
  probe = 8,
  alive = 9,
  progress = 10,
  draw = 11,
  expect = 12,
  // From the root.
  result = 129,
  pending = 130,
  gone = 131,
  offer = 132,
  refusal = 133,
  halt = 134,
  echo = 135,
  challenge = 136,
  query = 137,
  assignment = 138,
};

struct BlockId {
  // Counts blocks across generations. A `plain` packet has none, so the root computes it.
  std::uint64_t seq = 0;
  std::uint64_t tensor_length : 48 = 0;  // values in the whole generation
  // Under `share`, the seal that the values were computed for. Otherwise zero.
  std::uint16_t attempt : 16 = 0;
  std::uint32_t generation = 0;
  std::uint32_t index = 0;  // within the generation

  bool operator==(const BlockId&) const = default;
  [[nodiscard]] bool is_same_in_any_attempt(const BlockId& other) const {
    return seq == other.seq && tensor_length == other.tensor_length &&
           generation == other.generation && index == other.index;
  }
};

// Everything in a datagram but its values.
struct Message {
  MessageKind kind = MessageKind::contribution;
  JobId job;
  Rank source;
  Epoch epoch;
  BlockId block;
  RankSet ranks;  // those in the sum; in an offer, those that are missing
  std::size_t value_count = 0;
  // A contribution states its type, so that a partial set up for the other type passes it up
  // unchanged.
  ValueType values = ValueType::float32;
  std::uint8_t relays = 0;  // the partials or copiers that this packet has come through
  bool aged = false;
  bool final = false;
  bool degraded = false;
  bool resent = false;
  bool overflow = false;
  bool unmerged = false;    // its sender's path loses merged datagrams, so none should go to it
  bool responsive = false;  // its job has congestion control
  bool congested = false;   // it met a mark, or so did a packet that it sums or follows
  bool calls_for_state = false;  // under `share`: a state transfer follows this generation

  [[nodiscard]] bool is_from_root() const { return kind >= MessageKind::result; }
  // For its IP header. Control messages are too small to be worth a mark.
  [[nodiscard]] Ecn ecn() const {
    const bool has_values = kind == MessageKind::contribution || kind == MessageKind::result;
    return responsive && has_values ? Ecn::capable_1 : Ecn::not_capable;
  }
  [[nodiscard]] std::size_t values_size() const { return value_count * bytes_per_value; }
};

constexpr std::size_t datagram_size(Format format, std::size_t value_count) {
  return header_size + (value_count * bytes_per_value) +
         (format == Format::full ? trailer_size : 0);
}

// The size of the IP packet that carries a `full` datagram.
std::size_t packet_size(std::size_t value_count);
// The most values that a `full` datagram holds within an IP packet of the given size.
std::size_t max_block(std::size_t mtu);

// An empty tensor still has one block, so that ranks that disagree about it find out.
constexpr std::uint64_t blocks_in(std::uint64_t tensor_length, std::size_t block_size) {
  return tensor_length == 0 ? 1 : ((tensor_length - 1) / block_size) + 1;
}

// The values in the block, or nothing if it lies beyond its tensor.
constexpr std::optional<std::size_t> values_in(const BlockId& block, std::size_t block_size) {
  const std::uint64_t start = std::uint64_t{block.index} * block_size;
  if (start >= block.tensor_length && block.index != 0) return std::nullopt;
  return std::min<std::uint64_t>(block_size, block.tensor_length - start);
}

}  // namespace triode
