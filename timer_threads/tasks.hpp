// Public header. The callbacks that a program gives to timers and link events, and the schedule of
// a sweep.
#pragma once

#include <functional>

#include "triode/packet_threads/thread.hpp"

namespace triode {

using Task = std::function<void(Thread& thread)>;
using SlotTask = std::function<void(Thread& thread, std::size_t slot)>;
using LinkTask = std::function<void(Thread& thread, Port port, bool is_up)>;

// Each of `threads` threads starts once a period, and they start period / threads apart.
struct TimerSchedule {
  Duration period;
  std::size_t threads = 1;
};

}  // namespace triode
