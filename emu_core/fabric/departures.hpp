// A queue of frames that are scheduled to leave a switch later. Frames that are due at the same
// time leave in the order in which they were queued.
#pragma once

#include <map>

#include "triode/emu_core/fabric/egress.hpp"
#include "triode/emu_core/time/clock.hpp"

namespace triode {

class DepartureQueue : Pinned {
 public:
  static constexpr ByteSize max_held = mebibytes(64);

  DepartureQueue(Clock& clock, Egress& egress) : clock_{clock}, egress_{egress} {}

  // Returns false if there is no room.
  bool hold(Time until, Destination destination, Frame frame);
  [[nodiscard]] bool is_empty() const { return waiting_.empty(); }

 private:
  struct Waiting {
    Destination destination;
    Frame frame;
  };

  void send_due();

  Clock& clock_;
  Egress& egress_;
  std::multimap<Time, Waiting> waiting_;
  ByteSize held_;
  Alarm alarm_{clock_, [this] { send_due(); }};
};

}  // namespace triode
