#pragma once

#include <deque>

#include "triode/emu_core/memory/store.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {

// Payloads kept to be sent again, each with a record that says what it is. An entry shares its
// bytes with the frames that carry them, so it can be replaced while those are on their way.
template <Record Label>
class PayloadStore final : public Store {
 public:
  struct Entry {
    Label label{};
    Payload payload;
  };

  explicit PayloadStore(std::size_t capacity) : Store{capacity, sizeof(Label)} {}

  // An entry that was never stored is empty.
  [[nodiscard]] Entry at(std::size_t index) const {
    return checked(index) < entries_.size() ? entries_[index] : Entry{};
  }

  void store(std::size_t index, Entry entry) {
    if (checked(index) >= entries_.size()) entries_.resize(index + 1);
    if (entries_[index].payload.size() > 0) note_slots_freed();
    entries_[index] = std::move(entry);
    if (entries_[index].payload.size() > 0) note_slots_taken();
  }

  [[nodiscard]] std::string_view kind() const override { return "payloads"; }
  [[nodiscard]] std::optional<ShownSlot> show_slot(std::size_t slot) const override {
    const Entry entry = at(slot);
    if (entry.payload.size() == 0) return std::nullopt;
    return ShownSlot{.key = std::uint64_t{slot}, .value = show(entry.label)};
  }

 private:
  std::deque<Entry> entries_;
};

}  // namespace triode
