// The bodies of the two messages by which a job shares work: a worker's draw, and the root's
// assignment. Their trailers name the all-reduce that the work is for, by its first block.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "triode/aggregation/wire/message.hpp"

namespace triode {

// The root keeps the holders of one rank's tickets in one record.
inline constexpr std::size_t max_micro_batches = 64;

struct Draw {
  using Body = std::array<std::uint8_t, 24>;

  enum class Purpose : std::uint8_t {
    gradients,
    give_state,  // this all-reduce transfers the training state, and has one ticket
    take_state,  // the same, from a worker that is waiting for that state
    // The worker has lost its place in the run. It asks for a transfer whose generation is at
    // least the trailer's, or with zero there, for the run's generation.
    rejoin,
  };

  static std::optional<Draw> decode(Bytes body);
  [[nodiscard]] Body encode() const;

  // The version of the last ticket or seal that the worker took. That ticket is finished.
  std::uint64_t taken = 0;
  std::uint32_t incarnation = 0;  // rises whenever a new worker takes over the rank
  std::uint32_t number = 0;       // counts this worker's draws, so that a delayed one is ignored
  std::uint32_t blocks = 0;       // of the all-reduce
  Purpose purpose = Purpose::gradients;
};

struct Assignment {
  using Body = std::array<std::uint8_t, 20>;

  enum class Kind : std::uint8_t {
    wait,
    ticket,    // the trailer has the ranks that were revoked in this generation
    seal,      // the trailer has the attempt, and the ranks that hold tickets
    over,      // every block has a result
    transfer,  // answers `rejoin`: the trailer names the start of a state transfer
  };

  static std::optional<Assignment> decode(Bytes body);
  [[nodiscard]] Body encode() const;

  std::uint64_t version = 0;  // rises with each ticket and each seal of the run
  std::uint32_t incarnation = 0;
  Kind kind = Kind::wait;
  Rank owner;
  std::uint8_t index = 0;      // among the owner's micro-batches
  bool starts_afresh = false;  // the worker holds no other ticket, so it clears its gradient
  // These two are for whoever reads a capture.
  Rank addressee;
  bool transfers_state = false;
};

}  // namespace triode
