// Arithmetic on vectors of 32-bit values in network byte order, with the widest SIMD
// instructions that the CPU offers. The first argument's length says how many values there are.
#pragma once

#include <cstdint>
#include <span>

#include "triode/emu_core/net/bytes.hpp"

namespace triode {

// Converts to network byte order, or from it.
void copy_swapping_words(MutableBytes to, Bytes from);

void add_from_network(std::span<float> sums, Bytes values);
void add_from_network(std::span<std::int64_t> sums, Bytes values);

// Narrows sums to 32 bits, and returns whether any was out of range.
bool saturate_to_network(MutableBytes to, std::span<const std::int64_t> sums);

}  // namespace triode
