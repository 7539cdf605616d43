#include "triode/node/live/watchdog.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <future>

namespace triode {
namespace {

constexpr int suspend_signal = SIGUSR2;
constexpr std::array handled_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, suspend_signal};
// The suspension is bounded, because the thread may hold a lock that the watchdog needs, such as
// the allocator's.
constexpr int max_suspension_ms = 5000;

// Static, because a signal handler can reach nothing else.
struct HandlerState {
  pthread_t watched{};
  int suspended = -1;
  int released = -1;
  std::array<struct sigaction, NSIG> earlier{};
} handler_state;

// Returns false if the watchdog did not release this thread in time.
bool wait_for_watchdog(int signal) {
  ::eventfd_write(handler_state.suspended, static_cast<eventfd_t>(signal));
  pollfd release{.fd = handler_state.released, .events = POLLIN};
  while (::poll(&release, 1, max_suspension_ms) < 0 && errno == EINTR) {
  }
  eventfd_t count = 0;
  return ::eventfd_read(handler_state.released, &count) == 0;
}

void suspend_thread(int signal, siginfo_t* about, void* /*context*/) {
  const int error_number = errno;
  const bool is_watched = ::pthread_equal(::pthread_self(), handler_state.watched) != 0;
  if (signal == suspend_signal && about->si_code == SI_TKILL) {
    if (!wait_for_watchdog(signal)) ::_exit(1);
  } else {
    if (is_watched && signal != suspend_signal) wait_for_watchdog(signal);
    ::sigaction(signal, &handler_state.earlier[static_cast<std::size_t>(signal)], nullptr);
    // A hardware fault recurs by itself on return, and keeps its address. Other signals must be
    // raised again.
    if (about->si_code <= 0) std::raise(signal);
  }
  errno = error_number;
}

Descriptor open_event() {
  return Descriptor{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "start a watchdog")};
}

}  // namespace

Watchdog::Watchdog(Handlers handlers)
    : handlers_{std::move(handlers)},
      suspended_{open_event()},
      released_{open_event()},
      watch_{loop_, suspended_.get(), [this] { handle_suspended_thread(); }},
      overdue_{loop_, [this] { visit(); }} {
  if (handlers_.is_overdue) {
    overdue_.set_after(visit_period);
  } else {
    loop_.on_ending_signal([this] { overdue_.set_after(patience); });
  }
  handler_state = {
      .watched = ::pthread_self(), .suspended = suspended_.get(), .released = released_.get()};
  thread_ = std::thread{[this] { loop_.run(); }};

  struct sigaction action{};
  action.sa_sigaction = suspend_thread;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  for (const int signal : handled_signals) {
    ::sigaction(signal, &action, &handler_state.earlier[static_cast<std::size_t>(signal)]);
  }
}

// The alarm is cancelled before the loop stops, or it could suspend this thread with nothing left
// to release it.
Watchdog::~Watchdog() {
  std::promise<void> is_disarmed;
  loop_.post([&] {
    is_ending_ = true;
    overdue_.cancel();
    is_disarmed.set_value();
  });
  is_disarmed.get_future().wait();
  loop_.stop();
  thread_.join();
  for (const int signal : handled_signals) {
    ::sigaction(signal, &handler_state.earlier[static_cast<std::size_t>(signal)], nullptr);
  }
}

void Watchdog::visit() {
  if (handlers_.is_overdue && !handlers_.is_overdue()) {
    overdue_.set_after(visit_period);
  } else {
    ::pthread_kill(handler_state.watched, suspend_signal);
  }
}

void Watchdog::handle_suspended_thread() {
  eventfd_t signal = 0;
  if (::eventfd_read(suspended_.get(), &signal) != 0) return;
  if (signal == suspend_signal) {
    handlers_.on_overdue();
    if (!is_ending_) overdue_.set_after(visit_period);
  } else {
    handlers_.on_crash(static_cast<int>(signal));
  }
  ::eventfd_write(released_.get(), 1);
}

}  // namespace triode
