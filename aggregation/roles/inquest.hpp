// Finds out whether a run is alive, before newcomers may replace it. Silence would not show that,
// as workers may compute for minutes. But their threads answer a challenge at any time.
#pragma once

#include <cstdint>

#include "triode/aggregation/wire/message.hpp"
#include "triode/chip/chip.hpp"

namespace triode {

class Inquest {
 public:
  enum class Finding : std::uint8_t { alive, dead, challenge_again, too_early };

  explicit Inquest(Chip& chip) : record_{chip.array<Record>("inquest", 1)} {}

  // Each new offer opens a new inquest. A run is alive if `needed` of its workers answer.
  Finding pursue(Thread& thread, Epoch offer, std::size_t needed);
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
