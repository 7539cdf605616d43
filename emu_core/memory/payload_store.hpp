// The storage behind a PayloadTable: payloads that are kept to be sent again.
#pragma once

#include <array>
#include <unordered_map>

#include "triode/emu_core/memory/store.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {

// Each payload has a label that says what it is. An entry shares its bytes with the frames that
// carry them, so it can be replaced while those are in flight.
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
    const auto page = pages_.find(checked(index) / page_size);
    return page != pages_.end() ? page->second[index % page_size] : Entry{};
  }

  void store(std::size_t index, Entry entry) {
    Entry& kept = pages_[checked(index) / page_size][index % page_size];
    if (kept.payload.size() > 0) note_slots_freed();
    kept = std::move(entry);
    if (kept.payload.size() > 0) note_slots_taken();
  }

  [[nodiscard]] std::string_view kind() const override { return "payloads"; }
  [[nodiscard]] std::optional<DisplaySlot> show_slot(std::size_t slot) const override {
    const Entry entry = at(slot);
    if (entry.payload.size() == 0) return std::nullopt;
    return DisplaySlot{.key = std::uint64_t{slot}, .value = show(entry.label)};
  }

 private:
  static constexpr std::size_t page_size = 64;

  std::unordered_map<std::size_t, std::array<Entry, page_size>> pages_;
};

}  // namespace triode
