// Decides which of the frames that join a link's queue get ECN's mark of congestion.
#pragma once

#include <deque>
#include <optional>

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/emu_core/net/frame.hpp"
#include "triode/emu_core/net/headers.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

// With a threshold of the user's, a frame is marked if that many bytes are ahead of it, as DCTCP
// expects. Otherwise, as in L4S (RFC 9331), ECT(1) stands for a sender that reacts gently to early
// marks, such as Triode's workers, and ECT(0) for one that reacts as it would to a loss.
class EcnMarker {
 public:
  static constexpr ByteSize never{UINT64_MAX};

  // The bytes in the queue over which the chance that ECT(1) is marked rises from none to certain.
  struct Ramp {
    static Ramp of(std::optional<ByteSize> threshold, ByteSize queue);

    std::uint64_t first;
    std::uint64_t last;
  };

  void configure(std::optional<ByteSize> threshold, ByteSize queue);

  struct Joining {
    Time now;
    Time departure;
    ByteSize size;
    ByteSize ahead;
  };
  // Takes each frame that has to wait, and returns whether it marked it.
  bool on_queued(Frame& frame, const Joining& joining);
  void on_overflow() { has_overflowed_ = true; }
  void on_idle() {
    has_overflowed_ = false;
    joined_while_busy_ = 0;
  }
  // The link's rate has changed, so that what waits takes `factor` times as long.
  void stretch(Time now, double factor);

 private:
  struct Waiting {
    Time departure;
    std::uint64_t bytes;
  };

  bool has_standing_queue(const Joining& joining);

  std::optional<ByteSize> threshold_;
  ByteSize deep_;
  Ramp ramp_{};
  KeyedRng random_{0};
  ByteSize longest_burst_;
  std::deque<Waiting> gentle_;  // the ECT(1) frames in the queue
  std::uint64_t gentle_bytes_ = 0;
  std::uint64_t joined_while_busy_ = 0;
  bool has_overflowed_ = false;  // since the link was last idle
};

}  // namespace triode
