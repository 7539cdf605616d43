// Log-linear buckets for a histogram of durations, and percentiles over them.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// The buckets of a histogram of times, each wider than the last by at most 1 / PerDoubling.
template <std::size_t PerDoubling>
  requires(std::has_single_bit(PerDoubling))
class TimeBuckets {
 public:
  static constexpr std::size_t count = 64 * PerDoubling;

  static std::size_t of(Duration time) {
    constexpr auto exact_bits = static_cast<std::size_t>(std::bit_width(PerDoubling));
    const auto nanoseconds = static_cast<std::uint64_t>(std::max(time, Duration{}).count());
    const std::size_t shift =
        std::max(static_cast<std::size_t>(std::bit_width(nanoseconds)), exact_bits) - exact_bits;
    return (shift * PerDoubling) + (nanoseconds >> shift);
  }

  // The top of the bucket that holds the percentile. Nothing if all are empty.
  static std::optional<Duration> percentile(double share,
                                            const std::invocable<std::size_t> auto& count_in) {
    std::uint64_t total = 0;
    for (std::size_t bucket = 0; bucket < count; ++bucket) total += count_in(bucket);
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; bucket < count; ++bucket) {
      seen += count_in(bucket);
      if (seen > 0 && static_cast<double>(seen) >= share * static_cast<double>(total)) {
        return largest_in(bucket);
      }
    }
    return std::nullopt;
  }

 private:
  static Duration largest_in(std::size_t bucket) {
    const std::size_t shift = std::max<std::size_t>(bucket / PerDoubling, 1) - 1;
    const std::uint64_t leading_bits = bucket - (shift * PerDoubling);
    return Duration{static_cast<Duration::rep>(((leading_bits + 1) << shift) - 1)};
  }
};

}  // namespace triode
