// The bodies that control messages carry in place of values. A join's seq is its worker's nonce,
// and offers and refusals repeat the seq of the message that they answer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "triode/aggregation/wire/codec.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

struct Join {
  using Body = std::array<std::uint8_t, 4>;

  static std::optional<Join> decode(Bytes body);
  [[nodiscard]] Body encode() const;

  std::size_t max_block = 0;  // the largest block that the worker's path can carry
};

// The job's settings as a worker needs them. The root sends them in an offer.
struct RunSettings {
  std::size_t workers = 0;
  std::size_t block = 0;
  std::size_t window = 0;
  std::size_t micro_batches = 0;  // of each rank in a step; zero unless the job shares work
  ValueType values = ValueType::float32;
  double scale = 1;
  Duration gap{};
  Duration timeout{};  // zero if every block waits for every worker
  Ipv4Address parent;  // where the worker sends contributions
  Ipv4Address feeder;  // where its results come from
  std::optional<Ipv4Address> group;
  std::uint32_t stretch = 0;  // of the run; each new plan begins one
  // It travels as the flag `responsive` of the offer's trailer.
  CongestionControl congestion = CongestionControl::none;
};

// Two live workers claim one rank.
struct RankConflict {
  Rank rank;
  Ipv4Address first;
  Ipv4Address second;
};

struct Offer {
  using Body = std::array<std::uint8_t, 64>;

  static std::optional<Offer> decode(const Message& message, Bytes body);
  [[nodiscard]] Body encode() const;

  bool started = false;
  RunSettings terms;
  std::optional<RankConflict> conflict;
  std::optional<Ipv4Address> holder;  // who has the joiner's rank in the current run
};

// Tells a worker that the stretch ends before the message's seq. To a joining worker, it says only
// where the root is.
struct Halt {
  using Body = std::array<std::uint8_t, 8>;

  static std::optional<Halt> decode(Bytes body);
  [[nodiscard]] Body encode() const;

  std::uint32_t stretch = 0;
  std::optional<Ipv4Address> root;  // the new root, if the job has moved
};

struct ResultGone {
  using Body = std::array<std::uint8_t, 8>;

  static std::optional<ResultGone> decode(Bytes body);
  [[nodiscard]] Body encode() const;

  std::uint64_t seq = 0;  // of the block that has left the history
};

struct Refusal {
  using Body = std::array<std::uint8_t, 20>;

  enum class Reason : std::uint8_t {
    unknown_job = 1,
    plain_job = 2,
    unknown_rank = 3,     // expected: the number of workers
    block_too_large = 4,  // expected: the job's block; got: the largest that fits
    no_run = 5,
    other_run = 6,
    length_mismatch = 7,  // expected and got: two tensors' lengths
    not_the_root = 8,     // expected: the address of this partial's parent
    job_in_use = 9,
    job_shares_work = 10,
    rank_in_use = 11,
    rank_taken_over = 12,
    state_lost = 13,
  };

  static std::optional<Refusal> decode(Bytes body);
  [[nodiscard]] Body encode() const;

  Reason reason = Reason::unknown_job;
  std::uint64_t expected = 0;
  std::uint64_t got = 0;
};

}  // namespace triode
