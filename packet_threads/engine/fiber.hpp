// A coroutine on Boost.Fiber, which lets an emulated thread park in the middle of a program's code.
#pragma once

#include <functional>
#include <memory>

#include "triode/emu_core/pinned.hpp"

namespace triode {

// It runs only when it is resumed, and hands control straight back to its resumer. It stays on the
// OS thread that first resumed it.
class Fiber : Pinned {
 public:
  // Not a std::exception, so that no ordinary handler catches it.
  struct Unwind {};

  // `body` starts at the first resume().
  explicit Fiber(std::function<void()> body);
  // Unwinds a body that has not returned, by an exception that it must let pass.
  ~Fiber();

  // Runs the body until it suspends or returns. Rethrows whatever escapes it.
  void resume();
  // Called by the body: makes resume() return.
  void suspend();
  // Called by the body, after code that may have swallowed an Unwind: throws it again.
  void keep_unwinding() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace triode
