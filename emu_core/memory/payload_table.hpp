#pragma once

#include <deque>
#include <stdexcept>

#include "triode/emu_core/memory/table.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {

// Payloads kept to be sent again, each with a record that says what it is. An entry shares its
// bytes with the frames that carry them, so it can be replaced while those are on their way.
template <Record Label>
class PayloadTable : Pinned {
 public:
  struct Entry {
    Label label{};
    Payload payload;
  };

  explicit PayloadTable(std::size_t capacity) : capacity_{capacity} {}

  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  // An entry that was never stored is empty.
  [[nodiscard]] Entry at(std::size_t index) const {
    return index < entries_.size() ? entries_[index] : Entry{};
  }

  void store(std::size_t index, Entry entry) {
    if (index >= capacity_) throw std::out_of_range{"index past the end of a payload table"};
    if (index >= entries_.size()) entries_.resize(index + 1);
    entries_[index] = std::move(entry);
  }

 private:
  std::size_t capacity_;
  std::deque<Entry> entries_;
};

}  // namespace triode
