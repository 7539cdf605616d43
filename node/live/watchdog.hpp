// A program is native code, so it can hang or crash the switch's OS thread. The watchdog then
// suspends that thread in a signal handler, and ends the run from a thread of its own.
#pragma once

#include <thread>

#include "triode/platform/files/descriptor.hpp"
#include "triode/platform/system/event_loop.hpp"

namespace triode {

// At most one may exist in a process. Construct it on the thread that it is to watch.
class Watchdog : Pinned {
 public:
  static constexpr std::chrono::seconds patience{2};
  static constexpr std::chrono::seconds visit_period{1};

  // The first two run on the watchdog's thread, while the watched thread is suspended.
  struct Handlers {
    // The run has not ended within `patience` of a signal that asked it to. If this returns, the
    // switch resumes, and is checked again later.
    std::function<void()> on_overdue;
    // When this returns, the signal goes to its previous handler.
    std::function<void(int signal)> on_crash;
    // With this, signals are left alone. The watchdog asks it once a `visit_period`, without
    // suspending anything, and calls on_overdue() if it says so.
    std::function<bool()> is_overdue;
  };

  explicit Watchdog(Handlers handlers);
  ~Watchdog();

 private:
  void visit();
  void handle_suspended_thread();

  Handlers handlers_;
  Descriptor suspended_;  // eventfd: the signal whose handler the thread waits in
  Descriptor released_;   // eventfd: resumes the thread
  EventLoop loop_;
  DescriptorWatch watch_;
  Alarm overdue_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace triode
