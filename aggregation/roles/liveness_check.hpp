// Finds out whether a run is alive, before new workers may replace it. Silence proves nothing, as
// workers may compute for minutes, but their background threads answer a challenge at any time.
#pragma once

#include <cstdint>

#include "triode/aggregation/wire/message.hpp"
#include "triode/chip/core/chip.hpp"

namespace triode {

class LivenessCheck {
 public:
  enum class Finding : std::uint8_t { alive, dead, challenge_again, too_early };

  explicit LivenessCheck(Chip& chip) : record_{chip.array<Record>("inquest", 1)} {}

  // Advances the check, which starts afresh for each new offer. The run is alive if `needed` of its
  // workers answer.
  Finding advance(Thread& thread, Epoch offer, std::size_t needed);
  void on_answer(Thread& thread, Rank rank);

 private:
  struct Record {
    Epoch offer;
    Time opened;
    Time next_challenge;
    RankSet answered;
  };

  SharedArray<Record> record_;
};

}  // namespace triode
