#include "triode/experiments/workload/generated_gradients.hpp"

#include <algorithm>

namespace triode {
namespace {

// A rank's gradient is slope x pattern + offset, so a sum of ranks has the same form. With all 255
// ranks it stays below 2^24, up to which floats hold every integer.
struct Line {
  std::int32_t slope = 0;
  std::int32_t offset = 0;

  void add(Rank rank) {
    const auto number = static_cast<std::int32_t>(rank.value());
    slope += number + 1;
    offset += 1 << (number % 15);
  }

  // The sum over the 16,320 tickets of the largest job stays below 2^24 too.
  void add_ticket(std::size_t number) {
    const std::uint32_t scrambled = static_cast<std::uint32_t>(number + 1) * 2'654'435'761U;
    slope += static_cast<std::int32_t>(1 + (scrambled >> 30U));
    offset += static_cast<std::int32_t>((scrambled >> 21U) % 512);
  }

  template <class Value>
  [[nodiscard]] Value at(std::size_t index, std::uint32_t step) const {
    const std::uint32_t scrambled =
        (static_cast<std::uint32_t>(index) + (step * 40'503U)) * 2'654'435'761U;
    const std::int32_t pattern = static_cast<std::int32_t>(scrambled >> 24U) - 128;
    const std::int32_t value = (slope * pattern) + offset;
    return static_cast<Value>(value);
  }
};

}  // namespace

template <class Value>
void generate_gradients(std::span<Value> tensor, Rank rank, std::uint32_t step) {
  Line line;
  line.add(rank);
  for (std::size_t i = 0; i < tensor.size(); ++i) tensor[i] = line.at<Value>(i, step);
}

template <class Value>
std::optional<std::size_t> first_wrong_sum(std::span<const Value> sums, const Reduction& reduction,
                                           std::uint32_t step) {
  for (std::size_t start = 0; start < sums.size(); start += reduction.block_size) {
    Line line;
    reduction.blocks.at(start / reduction.block_size).contributors.for_each([&](Rank rank) {
      line.add(rank);
    });
    const std::size_t end = std::min(start + reduction.block_size, sums.size());
    for (std::size_t i = start; i < end; ++i) {
      if (sums[i] != line.at<Value>(i, step)) return i;
    }
  }
  return std::nullopt;
}

template <class Value>
void add_ticket_gradient(std::span<Value> tensor, std::size_t number, std::uint32_t step) {
  Line line;
  line.add_ticket(number);
  for (std::size_t i = 0; i < tensor.size(); ++i) tensor[i] += line.at<Value>(i, step);
}

template <class Value>
std::optional<std::size_t> first_wrong_sum_of_tickets(std::span<const Value> sums,
                                                      std::size_t tickets, std::uint32_t step) {
  Line line;
  for (std::size_t number = 0; number < tickets; ++number) line.add_ticket(number);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (sums[i] != line.at<Value>(i, step)) return i;
  }
  return std::nullopt;
}

template void add_ticket_gradient(std::span<float>, std::size_t, std::uint32_t);
template void add_ticket_gradient(std::span<std::int32_t>, std::size_t, std::uint32_t);
template std::optional<std::size_t> first_wrong_sum_of_tickets(std::span<const float>, std::size_t,
                                                               std::uint32_t);
template std::optional<std::size_t> first_wrong_sum_of_tickets(std::span<const std::int32_t>,
                                                               std::size_t, std::uint32_t);
template void generate_gradients(std::span<float>, Rank, std::uint32_t);
template void generate_gradients(std::span<std::int32_t>, Rank, std::uint32_t);
template std::optional<std::size_t> first_wrong_sum(std::span<const float>, const Reduction&,
                                                    std::uint32_t);
template std::optional<std::size_t> first_wrong_sum(std::span<const std::int32_t>, const Reduction&,
                                                    std::uint32_t);

}  // namespace triode
