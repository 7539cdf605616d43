// Store is the base class of the storage behind a program's tables. Only XTXNs and the control
// plane touch a store.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/pinned.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

// A value that one XTXN can test and update atomically.
template <class T>
concept Record = std::is_trivially_copyable_v<T> && sizeof(T) <= 64;

// A key or a record, as `triode ctl` shows it.
using DisplayValue = std::variant<std::int64_t, std::uint64_t, double, std::string>;

std::string in_hexadecimal(Bytes bytes);

template <Record T>
DisplayValue show(const T& record) {
  if constexpr (std::unsigned_integral<T>) {
    return std::uint64_t{record};
  } else if constexpr (std::signed_integral<T>) {
    return std::int64_t{record};
  } else if constexpr (std::floating_point<T>) {
    return static_cast<double>(record);
  } else if constexpr (requires { std::string{to_string(record)}; }) {
    return std::string{to_string(record)};
  } else if constexpr (requires { std::uint32_t{record.value()}; }) {
    return std::uint64_t{record.value()};
  } else {
    return in_hexadecimal(bytes_of(std::span{&record, 1}));
  }
}

// A fixed number of slots. It knows when none is in use, so that its sweep can sleep.
class Store : public Interface {
 public:
  enum class Memory : std::uint8_t { on_chip, off_chip, packet_buffer };

  struct ComputeSite {
    std::string name;
    Memory memory = Memory::on_chip;
    std::size_t first_bank = 0;  // slot i lies i banks further on
  };

  struct DisplaySlot {
    DisplayValue key;
    DisplayValue value;
  };

  [[nodiscard]] virtual std::string_view kind() const = 0;
  // Nothing for an empty slot.
  [[nodiscard]] virtual std::optional<DisplaySlot> show_slot(std::size_t slot) const = 0;

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t in_use() const { return in_use_; }
  // The memory that it would take on the real chip.
  [[nodiscard]] ByteSize size() const { return ByteSize{capacity_ * slot_size_}; }

  [[nodiscard]] const ComputeSite& site() const { return site_; }
  void place_at(ComputeSite site) { site_ = std::move(site); }

  // Sets the one callback that runs whenever the store stops being empty.
  void on_first_use(std::function<void()> listener) { on_first_use_ = std::move(listener); }
  [[nodiscard]] bool has_listener() const { return on_first_use_ != nullptr; }

 protected:
  Store(std::size_t capacity, std::size_t slot_size) : capacity_{capacity}, slot_size_{slot_size} {}

  // Returns `index`, or throws std::out_of_range.
  [[nodiscard]] std::size_t checked(std::size_t index) const {
    if (index >= capacity_) throw_past_the_end(index);
    return index;
  }

  void note_slots_taken(std::size_t count = 1) {
    in_use_ += count;
    if (in_use_ == count && on_first_use_) on_first_use_();
  }
  void note_slots_freed(std::size_t count = 1) { in_use_ -= count; }

 private:
  [[noreturn]] void throw_past_the_end(std::size_t index) const;

  std::size_t capacity_;
  std::size_t slot_size_;
  std::size_t in_use_ = 0;
  std::function<void()> on_first_use_;
  ComputeSite site_;
};

}  // namespace triode
