#pragma once

#include <atomic>

#include "triode/emu_core/pinned.hpp"

namespace triode {

// What a program has been handed, so that another OS thread can say so if it never returns. It is
// right under `fast` timing, where no thread parks.
template <class Work>
class InHand : Pinned {
 public:
  class [[nodiscard]] Scope : Pinned {
   public:
    Scope(InHand& owner, Work work) : owner_{owner} { owner.set(work); }
    ~Scope() { owner_.set({}); }

   private:
    InHand& owner_;
  };

  Scope hold(Work work) { return {*this, work}; }
  // Work{} if there is none.
  [[nodiscard]] Work get() const { return work_.load(std::memory_order_relaxed); }

 private:
  void set(Work work) { work_.store(work, std::memory_order_relaxed); }

  std::atomic<Work> work_{};
};

}  // namespace triode
