// Turns the signals that end a process into an exception.
#pragma once

#include <csignal>
#include <stdexcept>

#include "triode/emu_core/pinned.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal) : std::runtime_error{"interrupted"}, signal_{signal} {}
  [[nodiscard]] int signal() const { return signal_; }

 private:
  int signal_;
};

// While it lives, SIGINT, SIGTERM and SIGHUP do not end this process. They make throw_if_any(),
// and so the next wait for a Process, throw Interrupted, so that destructors clear everything away
// first.
class SignalGuard : Pinned {
 public:
  SignalGuard();
  ~SignalGuard();

  [[nodiscard]] const Descriptor& descriptor() const { return signals_; }
  void throw_if_any() const;

 private:
  sigset_t earlier_mask_{};
  Descriptor signals_;
};

}  // namespace triode
