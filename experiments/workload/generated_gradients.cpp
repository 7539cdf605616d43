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

template void generate_gradients(std::span<float>, Rank, std::uint32_t);
template void generate_gradients(std::span<std::int32_t>, Rank, std::uint32_t);
template std::optional<std::size_t> first_wrong_sum(std::span<const float>, const Reduction&,
                                                    std::uint32_t);
template std::optional<std::size_t> first_wrong_sum(std::span<const std::int32_t>, const Reduction&,
                                                    std::uint32_t);

}  // namespace triode
