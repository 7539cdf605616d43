// A program is native code, and can keep the switch's OS thread for ever, or crash it. The watchdog
// then holds that thread up in a signal handler, and ends the run from a thread of its own.
#pragma once

#include <functional>
#include <thread>

#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/time/event_loop.hpp"

namespace triode {

// A process has one at most, made on the thread that it is to watch.
class Watchdog : Pinned {
 public:
  static constexpr std::chrono::seconds patience{2};

  // Both run on the watchdog's thread, while the other is held up.
  struct Duties {
    // The run has not ended within `patience` of a signal that asked it to. If this returns, the
    // switch goes on, and is looked at again later.
    std::function<void()> on_overdue;
    // When this returns, the signal takes its course.
    std::function<void(int signal)> on_crash;
  };

  explicit Watchdog(Duties duties);
  ~Watchdog();

 private:
  void attend_to_held_thread();

  Duties duties_;
  Descriptor held_;      // tells of the signal in whose handler the thread waits
  Descriptor released_;  // lets it go on
  EventLoop loop_;
  Watch watch_;
  Alarm overdue_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace triode
