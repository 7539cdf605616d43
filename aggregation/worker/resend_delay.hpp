#pragma once

#include <algorithm>
#include <optional>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// How long to go with no result before asking again: twice the shortest round trip, with back-off.
//
// A mean would not do. A round trip includes the wait for the other workers, and so for their
// resends, and under loss they would stretch each other's delays without end.
class ResendDelay {
 public:
  struct Bounds {
    Duration least;
    Duration most;
  };

  explicit ResendDelay(Bounds bounds)
      : bounds_{.least = std::min(bounds.least, bounds.most), .most = bounds.most},
        delay_{bounds_.least} {}

  [[nodiscard]] Duration get() const { return delay_; }

  // From a block's first sending, so that a resend can make a sample only too long.
  void on_round_trip(Duration sample) { shortest_ = std::min(shortest_.value_or(sample), sample); }
  void on_progress() {
    delay_ = std::clamp(2 * shortest_.value_or(Duration{}), bounds_.least, bounds_.most);
  }
  void back_off() { delay_ = std::min(2 * delay_, bounds_.most); }

 private:
  Bounds bounds_;
  Duration delay_;
  std::optional<Duration> shortest_;
};

}  // namespace triode
