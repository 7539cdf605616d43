// Records which packet or timer a program is handling, so that a watchdog on another OS thread can
// report it if the program hangs. It is accurate under `fast` timing, where no thread parks.
#pragma once

#include <atomic>

#include "triode/emu_core/pinned.hpp"

namespace triode {

template <class Work>
class CurrentWork : Pinned {
 public:
  class [[nodiscard]] Scope : Pinned {
   public:
    Scope(CurrentWork& owner, Work work) : owner_{owner} { owner.set(work); }
    ~Scope() { owner_.set({}); }

   private:
    CurrentWork& owner_;
  };

  Scope hold(Work work) { return {*this, work}; }
  // Work{} if there is none.
  [[nodiscard]] Work get() const { return work_.load(std::memory_order_relaxed); }

 private:
  void set(Work work) { work_.store(work, std::memory_order_relaxed); }

  std::atomic<Work> work_{};
};

}  // namespace triode
