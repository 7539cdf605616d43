#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>

#include "triode/emu_core/pinned.hpp"

namespace triode {

// What one XTXN can test and update as a whole.
template <class T>
concept Record = std::is_trivially_copyable_v<T> && sizeof(T) <= 64;

// A fixed number of slots that timer threads can sweep. It knows when none is in use, so that
// they can sleep.
class Table : public Interface {
 public:
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t in_use() const { return in_use_; }

  // Names the one listener that hears when the table stops being empty.
  void on_first_use(std::function<void()> listener) { on_first_use_ = std::move(listener); }

 protected:
  explicit Table(std::size_t capacity) : capacity_{capacity} {}

  void note_slot_taken() {
    if (++in_use_ == 1 && on_first_use_) on_first_use_();
  }
  void note_slot_freed() { --in_use_; }

 private:
  std::size_t capacity_;
  std::size_t in_use_ = 0;
  std::function<void()> on_first_use_;
};

}  // namespace triode
