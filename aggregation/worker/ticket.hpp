// Public header. What a worker draws under the policy `share`.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "triode/aggregation/wire/rank_set.hpp"

namespace triode {

// One micro-batch to compute.
struct Ticket {
  std::uint64_t step = 0;  // from 0
  Rank owner;              // the rank whose micro-batch it would be under any other policy
  std::size_t index = 0;   // among the owner's micro-batches of the step
  // The gradient has just been cleared: the step has begun, or this rank was revoked.
  bool starts_afresh = false;
};

// How a rank that restarts, or falls too far behind, gets what the others have learned. Both are
// called between steps, on the caller's thread.
struct TrainingState {
  std::function<std::vector<std::uint8_t>()> save;
  std::function<void(std::span<const std::uint8_t> saved)> load;
  // Before the first step, every rank loads rank 0's state. All ranks must agree on this.
  bool starts_from_rank_0 = true;
};

}  // namespace triode
