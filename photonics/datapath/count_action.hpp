// Lightning's count-action unit: a counter that triggers an action at a target count.
#pragma once

#include <functional>
#include <utility>

namespace triode::photonics {

// At the target it resets, and then runs its action, which may reload any unit.
class CountAction {
 public:
  explicit CountAction(std::function<void()> action) : action_{std::move(action)} {}

  void load(std::size_t target) {
    target_ = target;
    count_ = 0;
  }

  void count() {
    if (++count_ != target_) return;
    count_ = 0;
    action_();
  }

  // The events since it last fired, or was loaded.
  [[nodiscard]] std::size_t counted() const { return count_; }

 private:
  std::size_t count_ = 0;
  std::size_t target_ = 0;
  std::function<void()> action_;
};

}  // namespace triode::photonics
