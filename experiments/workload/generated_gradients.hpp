// Gradients whose sum over any set of ranks is known in advance. They are small whole numbers,
// so that floats too sum exactly, in any order.
#pragma once

#include <optional>

#include "triode/aggregation/worker/reduction.hpp"

namespace triode {

// Both exist for float and std::int32_t.

template <class Value>
void generate_gradients(std::span<Value> tensor, Rank rank, std::uint32_t step);

// The index of the first value that is not the sum over its block's contributors, if any is not.
template <class Value>
std::optional<std::size_t> first_wrong_sum(std::span<const Value> sums, const Reduction& reduction,
                                           std::uint32_t step);

}  // namespace triode
