#include "triode/experiments/apps/user_code_guard.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

// Static, because an exit handler can reach nothing else.
UserCodeGuard* current_guard = nullptr;

}  // namespace

UserCodeGuard::UserCodeGuard(Handlers handlers)
    : handlers_{std::move(handlers)},
      standard_output_{::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)},
      watchdog_{
          {.on_overdue =
               [this] {
                 if (const auto culprit = handlers_.culprit()) {
                   end(fmt::format("{}: one call has run for {} s; look there for an endless loop",
                                   *culprit, max_call.count()));
                 }
               },
           .on_crash =
               [this](int signal) {
                 if (const auto culprit = handlers_.culprit()) {
                   end(
                       fmt::format("{}: it crashed with SIG{}; to see where, run the same command "
                                   "after `gdb -ex run -ex bt --args`",
                                   *culprit, ::sigabbrev_np(signal)));
                 }
               },
           .is_overdue = [this] { return seems_stuck(); }}} {
  std::fflush(stdout);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  current_guard = this;
  std::atexit([] {
    if (current_guard == nullptr) return;
    if (const auto culprit = current_guard->handlers_.culprit())
      current_guard->end(*culprit + ": it called exit(), which would end the whole run");
  });
}

UserCodeGuard::~UserCodeGuard() {
  current_guard = nullptr;
  restore_output();
}

// It counts the watchdog's visits and not the time, which also passes while a process is stopped.
bool UserCodeGuard::seems_stuck() {
  const auto activity = handlers_.activity();
  if (std::exchange(last_activity_, activity) != activity || !activity) stuck_for_ = {};
  stuck_for_ += Watchdog::visit_period;
  return stuck_for_ > max_call;
}

void UserCodeGuard::end(const std::string& error) {
  restore_output();
  handlers_.on_fatal(error);
  ::_exit(1);
}

void UserCodeGuard::restore_output() {
  std::fflush(stdout);
  ::dup2(standard_output_.get(), STDOUT_FILENO);
}

}  // namespace triode
