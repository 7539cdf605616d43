#pragma once

#include <concepts>
#include <vector>

#include "triode/emu_core/memory/table.hpp"

namespace triode {

// A record that says whether its slot is in use, which lets timer threads sweep its array.
template <class T>
concept SweepableRecord = Record<T> && requires(const T& record) {
  { record.in_use() } -> std::same_as<bool>;
};

// Records in shared memory. Threads reach them by XTXN; an index past the end throws.
template <Record T>
class SharedArray final : public Table {
 public:
  explicit SharedArray(std::size_t size) : Table{size}, records_(size) {}

  [[nodiscard]] const T& at(std::size_t index) const { return records_.at(index); }

  // Calls `change` on the record, and returns what it returns.
  template <std::invocable<T&> Change>
  auto update(std::size_t index, Change&& change) {
    T& record = records_.at(index);
    if constexpr (SweepableRecord<T>) {
      const UseTracker tracker{*this, record};
      return std::forward<Change>(change)(record);
    } else {
      return std::forward<Change>(change)(record);
    }
  }

 private:
  class UseTracker : Pinned {
   public:
    UseTracker(SharedArray& array, const T& record)
        : array_{array}, record_{record}, was_in_use_{record.in_use()} {}
    ~UseTracker() {
      if (record_.in_use() && !was_in_use_) array_.note_slot_taken();
      if (!record_.in_use() && was_in_use_) array_.note_slot_freed();
    }

   private:
    SharedArray& array_;
    const T& record_;
    bool was_in_use_;
  };

  std::vector<T> records_;
};

}  // namespace triode
