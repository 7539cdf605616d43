#pragma once

#include <algorithm>
#include <optional>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// How long to wait for a result before asking again: RFC 6298's estimate, with back-off.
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

  // Only for a block that was sent once, as an answer to a resent one has no clear start.
  void on_round_trip(Duration sample) {
    deviation_ = mean_ ? ((3 * deviation_) + std::chrono::abs(*mean_ - sample)) / 4 : sample / 2;
    mean_ = mean_ ? ((7 * *mean_) + sample) / 8 : sample;
    delay_ = std::clamp(*mean_ + (4 * deviation_), bounds_.least, bounds_.most);
  }

  void back_off() { delay_ = std::min(2 * delay_, bounds_.most); }

 private:
  Bounds bounds_;
  Duration delay_;
  std::optional<Duration> mean_;
  Duration deviation_{};
};

}  // namespace triode
