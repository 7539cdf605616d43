#include "triode/tools/switch/watchdog.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <future>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

constexpr int hold_up_signal = SIGUSR2;
constexpr std::array held_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, hold_up_signal};
// The held thread may have a lock that the watchdog needs, such as the allocator's.
constexpr int longest_hold_ms = 5000;

// A signal handler can reach only what is static.
struct HandlerState {
  pthread_t watched{};
  int held = -1;
  int released = -1;
  std::array<struct sigaction, NSIG> earlier{};
} handler_state;

// Returns false if the watchdog did not let go in time.
bool wait_for_watchdog(int signal) {
  ::eventfd_write(handler_state.held, static_cast<eventfd_t>(signal));
  pollfd release{.fd = handler_state.released, .events = POLLIN};
  while (::poll(&release, 1, longest_hold_ms) < 0 && errno == EINTR) {
  }
  eventfd_t count = 0;
  return ::eventfd_read(handler_state.released, &count) == 0;
}

void hold_up(int signal, siginfo_t* about, void* /*context*/) {
  const int error_number = errno;
  const bool is_watched = ::pthread_equal(::pthread_self(), handler_state.watched) != 0;
  if (signal == hold_up_signal && about->si_code == SI_TKILL) {
    if (!wait_for_watchdog(signal)) ::_exit(1);
  } else {
    if (is_watched && signal != hold_up_signal) wait_for_watchdog(signal);
    ::sigaction(signal, &handler_state.earlier[static_cast<std::size_t>(signal)], nullptr);
    // A fault of the processor comes again by itself, with its address.
    if (about->si_code <= 0) std::raise(signal);
  }
  errno = error_number;
}

Descriptor open_event() {
  return Descriptor{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "start a watchdog")};
}

}  // namespace

Watchdog::Watchdog(Duties duties)
    : duties_{std::move(duties)},
      held_{open_event()},
      released_{open_event()},
      watch_{loop_, held_.get(), [this] { attend_to_held_thread(); }},
      overdue_{loop_, [] { ::pthread_kill(handler_state.watched, hold_up_signal); }} {
  loop_.on_ending_signal([this] { overdue_.set_after(patience); });
  handler_state = {.watched = ::pthread_self(), .held = held_.get(), .released = released_.get()};
  thread_ = std::thread{[this] { loop_.run(); }};

  struct sigaction action{};
  action.sa_sigaction = hold_up;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  for (const int signal : held_signals) {
    ::sigaction(signal, &action, &handler_state.earlier[static_cast<std::size_t>(signal)]);
  }
}

// The loop stops only once no signal of its own is on its way, which nobody would answer.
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
  for (const int signal : held_signals) {
    ::sigaction(signal, &handler_state.earlier[static_cast<std::size_t>(signal)], nullptr);
  }
}

void Watchdog::attend_to_held_thread() {
  eventfd_t signal = 0;
  if (::eventfd_read(held_.get(), &signal) != 0) return;
  if (signal == hold_up_signal) {
    duties_.on_overdue();
    if (!is_ending_) overdue_.set_after(patience / 2);
  } else {
    duties_.on_crash(static_cast<int>(signal));
  }
  ::eventfd_write(released_.get(), 1);
}

}  // namespace triode
