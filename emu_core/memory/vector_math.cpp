#include "triode/emu_core/memory/vector_math.hpp"

#include <algorithm>
#include <bit>
#include <limits>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "triode/emu_core/memory/vector_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace triode::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Calls `step(index, words)` for each whole vector of 32-bit words among the first `count`, with
// their bytes swapped. Returns how many words that covered.
template <class WordTag, class Step>
HWY_INLINE std::size_t for_each_swapped([[maybe_unused]] WordTag words, [[maybe_unused]] Bytes from,
                                        [[maybe_unused]] std::size_t count,
                                        [[maybe_unused]] const Step& step) {
  std::size_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  alignas(16) static constexpr std::array<std::uint8_t, 16> reversed{3,  2,  1, 0, 7,  6,  5,  4,
                                                                     11, 10, 9, 8, 15, 14, 13, 12};
  const hn::Repartition<std::uint8_t, WordTag> octets;
  const auto order = hn::LoadDup128(octets, reversed.data());
  for (; done + hn::Lanes(words) <= count; done += hn::Lanes(words)) {
    const auto swapped = hn::TableLookupBytes(hn::LoadU(octets, &from[4 * done]), order);
    step(done, hn::BitCast(words, swapped));
  }
#endif
  return done;
}

void swap_words(MutableBytes to, Bytes from) {
  const hn::ScalableTag<std::uint32_t> words;
  const std::size_t count = to.size() / 4;
  std::size_t i = for_each_swapped(words, from, count, [&](std::size_t at, auto values) HWY_ATTR {
    const hn::Repartition<std::uint8_t, decltype(words)> octets;
    hn::StoreU(hn::BitCast(octets, values), octets, &to[4 * at]);
  });
  for (; i < count; ++i) store_word(to, i, network_order(load_word(from, i)));
}

void add_floats(std::span<float> sums, Bytes from) {
  const hn::ScalableTag<float> floats;
  std::size_t i =
      for_each_swapped(floats, from, sums.size(), [&](std::size_t at, auto values) HWY_ATTR {
        hn::StoreU(hn::Add(hn::LoadU(floats, &sums[at]), values), floats, &sums[at]);
      });
  for (; i < sums.size(); ++i) sums[i] += std::bit_cast<float>(load_word(from, i));
}

void add_integers(std::span<std::int64_t> sums, Bytes from) {
  const hn::ScalableTag<std::int64_t> wide;
  const hn::Rebind<std::int32_t, decltype(wide)> narrow;
  std::size_t i =
      for_each_swapped(narrow, from, sums.size(), [&](std::size_t at, auto values) HWY_ATTR {
        hn::StoreU(hn::Add(hn::LoadU(wide, &sums[at]), hn::PromoteTo(wide, values)), wide,
                   &sums[at]);
      });
  for (; i < sums.size(); ++i) sums[i] += static_cast<std::int32_t>(load_word(from, i));
}

// Highway 1.0 cannot narrow 64-bit integers, but the compiler vectorises this for each target.
bool saturate(MutableBytes to, std::span<const std::int64_t> sums) {
  using Limits = std::numeric_limits<std::int32_t>;
  std::uint64_t changed_bits = 0;
  for (std::size_t i = 0; i < to.size() / 4; ++i) {
    const auto limited = std::clamp<std::int64_t>(sums[i], Limits::min(), Limits::max());
    changed_bits |= static_cast<std::uint64_t>(limited) ^ static_cast<std::uint64_t>(sums[i]);
    store_word(to, i, static_cast<std::uint32_t>(limited));
  }
  return changed_bits != 0;
}

}  // namespace
}  // namespace triode::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace triode {

HWY_EXPORT(swap_words);
HWY_EXPORT(add_floats);
HWY_EXPORT(add_integers);
HWY_EXPORT(saturate);

void copy_swapping_words(MutableBytes to, Bytes from) {
  HWY_DYNAMIC_DISPATCH(swap_words)(to, from);
}

void add_from_network(std::span<float> sums, Bytes values) {
  HWY_DYNAMIC_DISPATCH(add_floats)(sums, values);
}

void add_from_network(std::span<std::int64_t> sums, Bytes values) {
  HWY_DYNAMIC_DISPATCH(add_integers)(sums, values);
}

bool saturate_to_network(MutableBytes to, std::span<const std::int64_t> sums) {
  return HWY_DYNAMIC_DISPATCH(saturate)(to, sums);
}

}  // namespace triode
#endif
