#include "triode/emu_core/memory/sum_store.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "triode/emu_core/memory/vector_math.hpp"

namespace triode {
namespace {

// Returns the first `count` sums, after zeroing those beyond `filled`.
template <class Sum>
std::span<Sum> first_sums(std::vector<Sum>& sums, std::size_t filled, std::size_t count) {
  if (sums.size() < count) sums.resize(count);
  const auto first = std::span{sums}.first(count);
  if (filled < count) std::ranges::fill(first.subspan(filled), Sum{});
  return first;
}

}  // namespace

void SumStore::require_width(std::size_t count) const {
  if (count > width_) throw std::out_of_range{"a vector is wider than its row of sums"};
}

void SumStore::add(std::size_t row, const Payload& values) {
  Row& sums = rows_[checked(row)];
  const std::size_t count = values.size() / bytes_per_value;
  require_width(count);
  if (values.size() % bytes_per_value != 0) {
    throw std::invalid_argument{"a vector holds whole values of four bytes"};
  }
  if (values.is_length_only() || count == 0) return;

  if (type_ == ValueType::int32) {
    add_from_network(first_sums(sums.integers, sums.filled, count), values.bytes());
  } else if (sums.filled == 0) {
    // A copy is faster than adding to zero, and keeps the sign of a negative zero.
    copy_swapping_words(bytes_of(first_sums(sums.floats, count, count)), values.bytes());
  } else {
    add_from_network(first_sums(sums.floats, sums.filled, count), values.bytes());
  }
  if (std::exchange(sums.filled, std::max(sums.filled, count)) == 0) note_slots_taken();
}

void SumStore::clear(std::size_t row) {
  if (std::exchange(rows_[checked(row)].filled, 0) != 0) note_slots_freed();
}

std::optional<Store::DisplaySlot> SumStore::show_slot(std::size_t slot) const {
  const std::uint64_t filled = rows_[checked(slot)].filled;
  if (filled == 0) return std::nullopt;
  return DisplaySlot{.key = std::uint64_t{slot}, .value = filled};
}

SumStore::Total SumStore::take(std::size_t row, std::size_t count, FramePool& pool) {
  Row& sums = rows_[checked(row)];
  require_width(count);
  const std::size_t filled = sums.filled;
  clear(row);
  if (filled == 0) return {.values = Payload::length_only(count * bytes_per_value)};

  Total total{.values = pool.payload(count * bytes_per_value)};
  const MutableBytes out = total.values.bytes_to_fill();
  if (type_ == ValueType::int32) {
    total.saturated = saturate_to_network(out, first_sums(sums.integers, filled, count));
  } else {
    copy_swapping_words(out, bytes_of(first_sums(sums.floats, filled, count)));
  }
  return total;
}

}  // namespace triode
