// Arithmetic on vectors of 32-bit values in network byte order, with the widest SIMD
// instructions that the CPU offers. The first argument's length says how many values there are.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "triode/emu_core/net/bytes.hpp"

namespace triode {

// These two read and write one word of an array in network byte order. Unlike a Field they check no
// bounds, so that loops over them can be vectorised.
inline std::uint32_t load_word(Bytes words, std::size_t index) {
  std::uint32_t word = 0;
  std::memcpy(&word, &words[index * sizeof word], sizeof word);
  return network_order(word);
}

inline void store_word(MutableBytes words, std::size_t index, std::uint32_t value) {
  const std::uint32_t word = network_order(value);
  std::memcpy(&words[index * sizeof word], &word, sizeof word);
}

// Converts to network byte order, or from it.
void copy_swapping_words(MutableBytes to, Bytes from);

// The sums stay in network byte order too.
void add_floats_in_network_order(MutableBytes sums, Bytes values);
// The cheapest way to add floats, which the benchmark of aggregation takes as its yardstick.
void add_from_network(std::span<float> sums, Bytes values);
void add_from_network(std::span<std::int64_t> sums, Bytes values);

// Narrows sums to 32 bits, and returns whether any was out of range.
bool saturate_to_network(MutableBytes to, std::span<const std::int64_t> sums);

}  // namespace triode
