// Finds out which workers of a run are alive, before new ones may replace them. Silence proves
// nothing, as workers may compute for minutes, but their background threads answer a challenge at
// any time.
#pragma once

#include <cstdint>

#include "triode/aggregation/wire/message.hpp"
#include "triode/chip/core/chip.hpp"

namespace triode {

class LivenessCheck {
 public:
  struct Finding {
    RankSet answered;
    bool has_state = false;  // one of those has the training state
    bool is_final = false;   // the time to answer is over
    bool challenge_is_due = false;
  };

  explicit LivenessCheck(Chip& chip) : record_{chip.array<Record>("inquest", 1)} {}

  // Advances the check, which starts afresh for each new offer.
  Finding advance(Thread& thread, Epoch offer, Duration time_to_answer);
  void on_answer(Thread& thread, const Message& alive);

 private:
  struct Record {
    Epoch offer;
    Time opened;
    Time next_challenge;
    RankSet answered;
    bool has_state = false;
  };

  SharedArray<Record> record_;
};

}  // namespace triode
