#include "triode/emu_core/memory/sum_store.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "triode/emu_core/memory/vector_math.hpp"
#include "triode/emu_core/net/copy_bytes.hpp"

namespace triode {
namespace {

// Returns the first `count` sums, after zeroing those beyond `filled`.
std::span<std::int64_t> first_sums(std::vector<std::int64_t>& sums, std::size_t filled,
                                   std::size_t count) {
  if (sums.size() < count) sums.resize(count);
  const auto first = std::span{sums}.first(count);
  if (filled < count) std::ranges::fill(first.subspan(filled), 0);
  return first;
}

void pad_with_zeros(Payload& sums, std::size_t size, FramePool& pool) {
  Payload padded = pool.payload(size);
  copy_bytes(padded.bytes_to_fill(), sums.bytes());
  std::ranges::fill(padded.bytes_to_fill().subspan(sums.size()), 0);
  sums = std::move(padded);
}

}  // namespace

void SumStore::require_width(std::size_t count) const {
  if (count > width_) throw std::out_of_range{"a vector is wider than its row of sums"};
}

void SumStore::add(std::size_t row, const Payload& values, FramePool& pool) {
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
    sums.floats = pool.payload(values.bytes());
  } else {
    if (count > sums.filled) pad_with_zeros(sums.floats, values.size(), pool);
    add_floats_in_network_order(sums.floats.bytes_to_fill().first(values.size()), values.bytes());
  }
  if (std::exchange(sums.filled, std::max(sums.filled, count)) == 0) note_slots_taken();
}

void SumStore::clear(std::size_t row) {
  Row& sums = rows_[checked(row)];
  sums.floats = {};
  if (std::exchange(sums.filled, 0) != 0) note_slots_freed();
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
  const std::size_t size = count * bytes_per_value;
  Total total{.values = std::move(sums.floats)};
  clear(row);
  if (filled == 0) {
    total.values = Payload::length_only(size);
  } else if (type_ == ValueType::int32) {
    total.values = pool.payload(size);
    total.saturated =
        saturate_to_network(total.values.bytes_to_fill(), first_sums(sums.integers, filled, count));
  } else if (count > filled) {
    pad_with_zeros(total.values, size, pool);
  } else if (count < filled) {
    total.values = total.values.slice(0, size);
  }
  return total;
}

}  // namespace triode
