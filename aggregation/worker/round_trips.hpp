// A worker's estimates of the time from sending a block to getting its result.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// Congestion control goes by minima, where TCP would take a mean. A round trip includes the wait
// for the other workers, and so for their resends; under loss the workers would lengthen each
// other's without end.
class RoundTrips {
 public:
  explicit RoundTrips(Duration guess)
      : guess_{guess}, base_{guess}, recent_{guess}, longest_{guess} {}

  // From joining, when no other worker was waited for.
  [[nodiscard]] Duration guess() const { return guess_; }
  // With empty queues.
  [[nodiscard]] Duration base() const { return base_; }
  // Over about the last round trip.
  [[nodiscard]] Duration recent() const { return recent_; }
  // Over the last few round trips. Timers go by this, so a sample at most doubles it, and an answer
  // from the root brings it down again.
  [[nodiscard]] Duration longest() const { return std::max(longest_, backed_off_); }
  [[nodiscard]] bool is_measured() const { return round_began_.has_value(); }

  void on_sample(Time sent, Time now) {
    const Duration sample = std::max(now - sent, Duration{1});
    if (!is_measured()) {
      base_ = shortest_in_round_ = sample;
      longest_ = std::min(longest_, sample);
    }
    base_ = std::min(base_, sample);
    shortest_in_round_ = std::min(shortest_in_round_, sample);
    if (sent >= round_began_) {
      recent_ = std::exchange(shortest_in_round_, Duration::max());
      round_began_ = now;
      longest_ -= (longest_ - std::min(recent_, longest_)) / 16;
    }
    recent_ = std::min(recent_, sample);
    longest_ = std::clamp(sample, longest_, 2 * longest_);
    backed_off_ = {};
  }
  // The root answers a question at once, so that time holds no wait for other workers.
  void on_answer(Duration taken) { longest_ = std::min(longest_, 4 * std::max(taken, guess_)); }
  // A question went unanswered. Resent blocks give no samples, so as in TCP the estimate doubles,
  // once for each time that it runs out, until a sample comes.
  void back_off(Time now, Duration max) {
    if (now - last_back_off_ < longest()) return;
    backed_off_ = std::min(2 * longest(), max);
    last_back_off_ = now;
  }
  void end_back_off() { backed_off_ = {}; }
  // If sending less does not shorten the round trip, the path itself has grown longer.
  void doubt_base() { base_ += (recent_ - base_) / 8; }

 private:
  Duration guess_;
  Duration base_;
  Duration recent_;
  Duration longest_;
  Duration backed_off_{};
  Time last_back_off_;
  Duration shortest_in_round_{};
  std::optional<Time> round_began_;
};

}  // namespace triode
