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

#if HWY_TARGET != HWY_SCALAR
// The vector with the bytes of each 32-bit word reversed.
template <class WordTag>
HWY_INLINE auto swapped(WordTag words, hn::Vec<hn::Repartition<std::uint8_t, WordTag>> bytes) {
  alignas(16) static constexpr std::array<std::uint8_t, 16> reversed{3,  2,  1, 0, 7,  6,  5,  4,
                                                                     11, 10, 9, 8, 15, 14, 13, 12};
  const hn::Repartition<std::uint8_t, WordTag> octets;
  return hn::BitCast(words, hn::TableLookupBytes(bytes, hn::LoadDup128(octets, reversed.data())));
}

template <class WordTag>
HWY_INLINE auto load_swapped(WordTag words, Bytes from, std::size_t index) {
  return swapped(words, hn::LoadU(hn::Repartition<std::uint8_t, WordTag>{}, &from[4 * index]));
}

// Stores `make(index)` for each vector of `to`, which holds one at least. The last overlaps the one
// before it, so both are made before either is stored, in case `make` reads `to`.
template <class Make>
HWY_INLINE void fill_vectors(MutableBytes to, const Make& make) {
  const hn::ScalableTag<std::uint8_t> octets;
  const std::size_t lanes = hn::Lanes(octets) / 4;
  const std::size_t last = (to.size() / 4) - lanes;
  std::size_t at = 0;
  for (; at + lanes <= last; at += lanes) hn::StoreU(make(at), octets, &to[4 * at]);
  const auto last_but_one = make(at);
  hn::StoreU(make(last), octets, &to[4 * last]);
  hn::StoreU(last_but_one, octets, &to[4 * at]);
}
#endif

void swap_words(MutableBytes to, Bytes from) {
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::uint8_t> octets;
  if (to.size() >= hn::Lanes(octets)) {
    fill_vectors(to, [&](std::size_t at) HWY_ATTR { return load_swapped(octets, from, at); });
    return;
  }
#endif
  for (std::size_t i = 0; i < to.size() / 4; ++i)
    store_word(to, i, network_order(load_word(from, i)));
}

void add_network_floats(MutableBytes sums, Bytes from) {
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::uint8_t> octets;
  const hn::ScalableTag<float> floats;
  if (sums.size() >= hn::Lanes(octets)) {
    fill_vectors(sums, [&](std::size_t at) HWY_ATTR {
      const auto total = hn::Add(load_swapped(floats, sums, at), load_swapped(floats, from, at));
      return swapped(octets, hn::BitCast(octets, total));
    });
    return;
  }
#endif
  for (std::size_t i = 0; i < sums.size() / 4; ++i) {
    const float total =
        std::bit_cast<float>(load_word(sums, i)) + std::bit_cast<float>(load_word(from, i));
    store_word(sums, i, std::bit_cast<std::uint32_t>(total));
  }
}

void add_floats(std::span<float> sums, Bytes from) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<float> floats;
  for (; i + hn::Lanes(floats) <= sums.size(); i += hn::Lanes(floats))
    hn::StoreU(hn::Add(hn::LoadU(floats, &sums[i]), load_swapped(floats, from, i)), floats,
               &sums[i]);
#endif
  for (; i < sums.size(); ++i) sums[i] += std::bit_cast<float>(load_word(from, i));
}

void add_integers(std::span<std::int64_t> sums, Bytes from) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::int64_t> wide;
  const hn::Rebind<std::int32_t, decltype(wide)> narrow;
  for (; i + hn::Lanes(wide) <= sums.size(); i += hn::Lanes(wide)) {
    const auto values = hn::PromoteTo(wide, load_swapped(narrow, from, i));
    hn::StoreU(hn::Add(hn::LoadU(wide, &sums[i]), values), wide, &sums[i]);
  }
#endif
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
HWY_EXPORT(add_network_floats);
HWY_EXPORT(add_floats);
HWY_EXPORT(add_integers);
HWY_EXPORT(saturate);

void copy_swapping_words(MutableBytes to, Bytes from) {
  HWY_DYNAMIC_DISPATCH(swap_words)(to, from);
}

void add_floats_in_network_order(MutableBytes sums, Bytes values) {
  HWY_DYNAMIC_DISPATCH(add_network_floats)(sums, values);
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
