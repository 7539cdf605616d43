#include "triode/aggregation/roles/job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/memory/sum_store.hpp"

namespace triode {
namespace {

constexpr ByteSize default_memory = mebibytes(256);
// Enough to keep hosts and switch busy at once, and little enough to stay in their caches.
constexpr std::size_t default_bytes_in_flight = 512U << 10U;
constexpr std::size_t max_default_window = 1024;
constexpr std::size_t trio_ml_window = 4096;
// About what a kept result takes beyond its values.
constexpr std::size_t bookkeeping_bytes = 192;

std::size_t default_block(Format format, std::optional<std::size_t> mtu) {
  if (format == Format::plain) return max_plain_block;
  return mtu ? std::max<std::size_t>(max_block(*mtu), 1) : max_full_block;
}

// With no MTU this is a replay, which must have room for whatever window the recorded run chose.
std::size_t default_window(Format format, std::size_t block, std::optional<std::size_t> mtu) {
  if (format == Format::plain) return trio_ml_window;
  if (!mtu) return max_default_window;
  return std::min(default_bytes_in_flight / (block * bytes_per_value), max_default_window);
}

}  // namespace

ByteSize partial_slot_size(std::size_t block, ValueType values) {
  return {block * SumStore::bytes_per_sum(values)};
}

ByteSize root_slot_size(std::size_t block, ValueType values) {
  return {partial_slot_size(block, values).bytes + (block * bytes_per_value)};
}

JobLayout JobLayout::of(const JobSettings& job, std::optional<std::size_t> smallest_mtu) {
  const std::size_t block = job.block.value_or(default_block(job.format, smallest_mtu));
  const std::size_t window = job.window.value_or(default_window(job.format, block, smallest_mtu));
  // One window of slots is enough for workers that joined, since they know the window. A second
  // tolerates senders that do not, but limited memory is better spent on history.
  const std::size_t slots = job.memory && job.format == Format::full ? window : 2 * window;

  const ByteSize min{slots * root_slot_size(block, job.values).bytes};
  const std::size_t for_sums = slots * partial_slot_size(block, job.values).bytes;
  const std::size_t for_each_lap = min.bytes - for_sums + (slots * bookkeeping_bytes);
  const ByteSize memory = job.memory.value_or(std::max(default_memory, min));
  if (memory < min) {
    throw InputError{fmt::format(
        "a window of {} blocks of {} values needs {} bytes; raise the memory or lower the window",
        window, block, min.bytes)};
  }
  return {.block = block,
          .window = window,
          .slots = slots,
          .history = std::max<std::size_t>((memory.bytes - for_sums) / for_each_lap, 1) * slots};
}

PartialLayout PartialLayout::of(const JobSettings& job, std::optional<std::size_t> smallest_mtu) {
  const std::size_t block = job.block.value_or(default_block(job.format, smallest_mtu));
  const std::size_t window = job.window.value_or(default_window(job.format, block, smallest_mtu));
  const ByteSize slot = partial_slot_size(block, job.values);
  const std::size_t room = job.memory ? job.memory->bytes / slot.bytes : window;
  if (room == 0) {
    throw InputError{
        fmt::format("one block of {} values needs {} bytes; raise the memory", block, slot.bytes)};
  }
  return {.block = block, .window = window, .slots = std::min(window, room)};
}

}  // namespace triode
