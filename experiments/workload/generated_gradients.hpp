// Gradients whose sum over any set of ranks is known in advance. They are small whole numbers,
// so that floats too sum exactly, in any order.
#pragma once

#include <optional>

#include "triode/aggregation/worker/reduction.hpp"

namespace triode {

// All exist for float and std::int32_t.

template <class Value>
void generate_gradients(std::span<Value> tensor, Rank rank, std::uint32_t step);

// The index of the first value that is not the sum over its block's contributors, if any is not.
template <class Value>
std::optional<std::size_t> first_wrong_sum(std::span<const Value> sums, const Reduction& reduction,
                                           std::uint32_t step);

// Under `share` each ticket has a gradient of its own, so a sum over a wrong set of them is wrong.
// `number` is among all of the step's tickets.
template <class Value>
void add_ticket_gradient(std::span<Value> tensor, std::size_t number, std::uint32_t step);

template <class Value>
std::optional<std::size_t> first_wrong_sum_of_tickets(std::span<const Value> sums,
                                                      std::size_t tickets, std::uint32_t step);

}  // namespace triode
