// The retransmission delay: how long a worker goes without a result before it asks again. It is
// twice the shortest round trip, with exponential back-off.
#pragma once

#include <algorithm>
#include <optional>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// The mean round trip would not do. A round trip includes the wait for the other workers, and so
// for their resends; under loss the workers would lengthen each other's delays without end.
class ResendDelay {
 public:
  ResendDelay(Duration min, Duration max) : min_{std::min(min, max)}, max_{max}, delay_{min_} {}

  [[nodiscard]] Duration get() const { return delay_; }

  // Measure from a block's first transmission, so that a resend can only make a sample too long.
  void on_round_trip(Duration sample) { shortest_ = std::min(shortest_.value_or(sample), sample); }
  void on_progress() { delay_ = std::clamp(2 * shortest_.value_or(Duration{}), min_, max_); }
  void back_off() { delay_ = std::min(2 * delay_, max_); }

 private:
  Duration min_;
  Duration max_;
  Duration delay_;
  std::optional<Duration> shortest_;
};

}  // namespace triode
