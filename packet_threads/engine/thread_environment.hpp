// What all of a switch's threads share: the clock, frames, ports, limits, timing model and tracer.
// All of it outlives them.
#pragma once

#include "triode/emu_core/fabric/departures.hpp"
#include "triode/packet_threads/timing/chip_timing.hpp"
#include "triode/packet_threads/timing/shuffle.hpp"
#include "triode/packet_threads/timing/tracer.hpp"

namespace triode {

struct ThreadEnvironment {
  Clock& clock;
  FramePool& frames;
  Egress& egress;
  DepartureQueue& departures;
  ThreadLimits limits;
  ChipTiming* timing = nullptr;
  ThreadShuffler* shuffle = nullptr;
  Tracer* tracer = nullptr;
  // Whether a thread may go on to the next packet, and multicast datagrams may leave merged. That
  // requires that no thread parks or is traced.
  bool takes_bursts = false;
  bool is_quiet = false;  // logs nothing

  // If not, timing is `fast`: an XTXN ends at once, and no thread ever parks.
  [[nodiscard]] bool is_timed() const { return timing != nullptr || shuffle != nullptr; }
};

}  // namespace triode
