// The storage behind a HashTable: a fixed number of entries, which timer threads can age out.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "triode/emu_core/memory/store.hpp"

namespace triode {

// Keys are hashed as bytes, so they may have no padding.
template <class T>
concept HashKey = Record<T> && std::has_unique_object_representations_v<T>;

// A hash table of fixed capacity, in which each entry has a REF flag: using the entry sets it,
// and a timer thread clears it, so an entry that a sweep finds clear has been idle for a period.
// An entry keeps its slot for life, so a sweep meets it exactly once.
template <HashKey Key, Record Value>
class HashStore final : public Store {
 public:
  struct Entry {
    Key key;
    Value value;
  };

  explicit HashStore(std::size_t capacity) : Store{capacity, sizeof(Key) + sizeof(Value)} {}

  static std::size_t hash_of(const Key& key) noexcept {
    const auto bytes = std::bit_cast<std::array<char, sizeof(Key)>>(key);
    return std::hash<std::string_view>{}({bytes.data(), bytes.size()});
  }

  // Does not set the entry's REF flag.
  [[nodiscard]] std::optional<Value> peek(const Key& key) const {
    const auto found = slot_of_.find(key);
    if (found == slot_of_.end()) return std::nullopt;
    return slots_[found->second].entry.value;
  }

  // These two set REF. They return null if the key is absent, or if there is no room for it.
  Value* find(const Key& key) {
    const auto found = slot_of_.find(key);
    if (found == slot_of_.end()) return nullptr;
    Slot& slot = slots_[found->second];
    slot.referenced = true;
    return &slot.entry.value;
  }

  Value* find_or_insert(const Key& key) {
    if (Value* value = find(key)) return value;
    if (in_use() == capacity()) return nullptr;
    if (free_slots_.empty()) {
      free_slots_.push_back(slots_.size());
      slots_.emplace_back();
    }
    const std::size_t index = free_slots_.back();
    free_slots_.pop_back();
    slot_of_.emplace(key, index);
    slots_[index] = {.entry = {key, Value{}}, .occupied = true, .referenced = true};
    note_slots_taken();
    return &slots_[index].entry.value;
  }

  bool erase(const Key& key) {
    const auto found = slot_of_.find(key);
    if (found == slot_of_.end()) return false;
    slots_[found->second].occupied = false;
    free_slots_.push_back(found->second);
    slot_of_.erase(found);
    note_slots_freed();
    return true;
  }

  void clear() {
    slot_of_.clear();
    slots_.clear();
    free_slots_.clear();
    note_slots_freed(in_use());
  }

  [[nodiscard]] std::optional<Entry> entry_at(std::size_t index) const {
    if (checked(index) >= slots_.size() || !slots_[index].occupied) return std::nullopt;
    return slots_[index].entry;
  }

  // Clears the slot's REF flag. If it was clear already, erases the entry and returns it.
  std::optional<Entry> age(std::size_t index) {
    const std::optional<Entry> entry = entry_at(index);
    if (!entry || std::exchange(slots_[index].referenced, false)) return std::nullopt;
    erase(entry->key);
    return entry;
  }

  [[nodiscard]] std::string_view kind() const override { return "hash"; }
  [[nodiscard]] std::optional<DisplaySlot> show_slot(std::size_t slot) const override {
    const std::optional<Entry> entry = entry_at(slot);
    if (!entry) return std::nullopt;
    return DisplaySlot{.key = show(entry->key), .value = show(entry->value)};
  }

 private:
  struct Slot {
    Entry entry{};
    bool occupied = false;
    bool referenced = false;
  };

  // Keys compare as bytes too, so they need no operator of their own.
  struct AsBytes {
    std::size_t operator()(const Key& key) const noexcept { return hash_of(key); }
    bool operator()(const Key& one, const Key& other) const noexcept {
      return std::memcmp(&one, &other, sizeof(Key)) == 0;
    }
  };

  std::unordered_map<Key, std::size_t, AsBytes, AsBytes> slot_of_;
  std::vector<Slot> slots_;
  std::vector<std::size_t> free_slots_;
};

}  // namespace triode
