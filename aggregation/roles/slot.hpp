// The record of one block at the root. Each function here runs inside a single XTXN.
//
//   closed --claim--> open --seal--> sealed --(its finisher)--> closed
//
// A thread claims its place, adds its values, and releases. Sealing only stops further claims:
// whoever leaves a sealed slot with no writers is its one finisher, and makes the result.
//
// Under `share`, a contribution of another attempt voids an open block: it is sealed with no
// contributors, and its finisher clears the sums and opens it again.
#pragma once

#include <cstdint>

#include "triode/aggregation/wire/message.hpp"

namespace triode {

// Counts a job's runs from 1. Unlike random epochs, run numbers show which run is later.
using RunNumber = Id<struct RunKind>;

struct Slot {
  enum class State : std::uint8_t { closed, open, sealed };

  enum class Claim : std::uint8_t {
    granted,        // add, then release
    duplicate,      // a sender is in the sum already
    too_late,       // the result is being made
    past,           // the block has closed: look in the history
    mismatch,       // the senders disagree about the block
    beyond_window,  // the slot's earlier block has not closed
    old_run,
    busy,     // another thread is about to free the slot: try again
    evicted,  // sealed an abandoned or void block: finish it, and try again
  };

  // When a newer block may have the slot.
  struct ReuseRule {
    std::size_t lap = 0;  // if not zero, its seq must be exactly this far beyond the last block's
    std::uint64_t first_seq = 0;  // the first block of the run that this root sums
    bool evicts_open_block = false;
  };

  Claim claim(RunNumber claimant_run, const Message& contribution, const ReuseRule& reuse);

  // These two return whether the caller is now the finisher.
  bool release(bool and_seal);
  bool seal();

  [[nodiscard]] bool in_use() const { return state != State::closed && !dormant; }
  [[nodiscard]] bool is_void() const { return contributors.empty(); }
  // An empty tensor only synchronises the workers. It holds no gradients, so reports leave it out.
  [[nodiscard]] bool is_barrier() const { return value_count == 0; }
  [[nodiscard]] bool matches(const Message& message) const {
    return block.is_same_in_any_attempt(message.block) && value_count == message.value_count;
  }

  BlockId block;
  RankSet contributors;
  RunNumber run;
  std::uint16_t value_count : 12 = 0;
  bool calls_for_state : 1 = false;
  std::uint8_t writers = 0;
  State state : 2 = State::closed;
  bool referenced : 1 = false;  // REF: a new contribution sets it, a timer thread clears it
  bool dormant : 1 = false;     // no sweep can close it before another contribution comes
  bool aged : 1 = false;
  bool final : 1 = false;
  bool overflow : 1 = false;
  bool congested : 1 = false;
};

std::string to_string(const Slot& slot);

// How far `seq` is beyond `other`, allowing for the wrap-around of a plain job's seq.
constexpr std::int64_t distance_beyond(std::uint64_t seq, std::uint64_t other) {
  return static_cast<std::int64_t>(seq - other);
}

}  // namespace triode
