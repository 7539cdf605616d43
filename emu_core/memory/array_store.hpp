// The storage behind a SharedArray: a fixed number of records.
#pragma once

#include <concepts>
#include <vector>

#include "triode/emu_core/memory/store.hpp"

namespace triode {

// A record that says whether its slot is in use. Slots of any other type always count as in use.
template <class T>
concept TracksUse = Record<T> && requires(const T& record) {
  { record.in_use() } -> std::same_as<bool>;
};

template <Record T>
class ArrayStore final : public Store {
 public:
  explicit ArrayStore(std::size_t size) : Store{size, sizeof(T)}, cells_(size) {
    if (is_in_use(T{})) note_slots_taken(size);
  }

  [[nodiscard]] const T& at(std::size_t index) const { return cells_[checked(index)].record; }

  // Calls `change` on the record, and returns what it returns.
  template <std::invocable<T&> Change>
  auto update(std::size_t index, Change&& change) {
    T& record = cells_[checked(index)].record;
    const UseTracker tracker{*this, record};
    return std::forward<Change>(change)(record);
  }

  void clear() {
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      update(index, [](T& record) { record = T{}; });
    }
  }

  [[nodiscard]] std::string_view kind() const override { return "array"; }
  [[nodiscard]] std::optional<DisplaySlot> show_slot(std::size_t slot) const override {
    if constexpr (std::is_arithmetic_v<T>) {
      if (at(slot) == T{}) return std::nullopt;
    }
    if (!is_in_use(at(slot))) return std::nullopt;
    return DisplaySlot{.key = std::uint64_t{slot}, .value = show(at(slot))};
  }

 private:
  // Wrapped, because a vector of bool gives no references.
  struct Cell {
    T record{};
  };

  class UseTracker : Pinned {
   public:
    UseTracker(ArrayStore& array, const T& record)
        : array_{array}, record_{record}, was_in_use_{is_in_use(record)} {}
    ~UseTracker() {
      if (is_in_use(record_) && !was_in_use_) array_.note_slots_taken();
      if (!is_in_use(record_) && was_in_use_) array_.note_slots_freed();
    }

   private:
    ArrayStore& array_;
    const T& record_;
    bool was_in_use_;
  };

  static bool is_in_use([[maybe_unused]] const T& record) {
    if constexpr (TracksUse<T>) return record.in_use();
    return true;
  }

  std::vector<Cell> cells_;
};

}  // namespace triode
