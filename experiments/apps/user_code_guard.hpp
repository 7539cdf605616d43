// A user's program, policy or app is native code in this process. The guard names it if it crashes
// or never returns, and keeps what it prints out of the report.
#pragma once

#include "triode/node/live/watchdog.hpp"

namespace triode {

// A process has one at most, made on the thread that runs that code.
class UserCodeGuard : Pinned {
 public:
  static constexpr std::chrono::seconds max_call{10};

  struct Handlers {
    // Another OS thread asks. It changes with each call of the user's code, and is nothing while
    // the process is known to be idle.
    std::function<std::optional<std::uint64_t>()> activity;
    // Which of the user's code is running, and where, if any is. Its thread is held up meanwhile.
    std::function<std::optional<std::string>()> culprit;
    // Reports the error. The process then exits with 1.
    std::function<void(const std::string& error)> on_fatal;
  };

  explicit UserCodeGuard(Handlers handlers);
  ~UserCodeGuard();

 private:
  bool seems_stuck();
  [[noreturn]] void end(const std::string& error);
  void restore_output();

  Handlers handlers_;
  Descriptor standard_output_;
  std::optional<std::uint64_t> last_activity_;
  std::chrono::seconds stuck_for_{};
  Watchdog watchdog_;
};

}  // namespace triode
