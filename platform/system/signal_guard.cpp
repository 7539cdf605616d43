#include "triode/platform/system/signal_guard.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

SignalGuard::SignalGuard() {
  sigset_t wanted{};
  sigemptyset(&wanted);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&wanted, signal);
  // Leave out a SIGHUP that is ignored, as under nohup: once blocked, it would reach the signalfd.
  struct sigaction on_hang_up{};
  ::sigaction(SIGHUP, nullptr, &on_hang_up);
  if (on_hang_up.sa_handler != SIG_IGN) sigaddset(&wanted, SIGHUP);
  signals_ =
      Descriptor{checked(::signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals")};
  ::pthread_sigmask(SIG_BLOCK, &wanted, &earlier_mask_);
}

SignalGuard::~SignalGuard() { ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr); }

void SignalGuard::throw_if_any() const {
  signalfd_siginfo signal{};
  if (::read(signals_.get(), &signal, sizeof signal) > 0)
    throw Interrupted{static_cast<int>(signal.ssi_signo)};
}

}  // namespace triode
