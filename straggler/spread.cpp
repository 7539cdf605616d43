#include "triode/straggler/spread.hpp"

#include <algorithm>
#include <bit>

namespace triode {
namespace {

constexpr std::size_t buckets_per_doubling = 8;
constexpr std::size_t exact_bits = 4;  // times below 16 ns have a bucket each
constexpr std::size_t bucket_count = 61 * buckets_per_doubling;

std::size_t bucket_of(std::uint64_t nanoseconds) {
  const auto shift =
      std::max(static_cast<std::size_t>(std::bit_width(nanoseconds)), exact_bits) - exact_bits;
  return (shift * buckets_per_doubling) + (nanoseconds >> shift);
}

Duration largest_in(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket / buckets_per_doubling, 1) - 1;
  const std::uint64_t leading_bits = bucket - (shift * buckets_per_doubling);
  return Duration{static_cast<Duration::rep>(((leading_bits + 1) << shift) - 1)};
}

}  // namespace

Spread::Spread() : buckets_{bucket_count} {}

void Spread::record(const Thread& thread, Duration spread) {
  thread.add(buckets_, bucket_of(static_cast<std::uint64_t>(std::max(spread, Duration{}).count())),
             1);
}

std::optional<Duration> Spread::percentile(double share) const {
  std::uint64_t total = 0;
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) total += buckets_.at(bucket);
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    seen += buckets_.at(bucket);
    if (seen > 0 && static_cast<double>(seen) >= share * static_cast<double>(total))
      return largest_in(bucket);
  }
  return std::nullopt;
}

}  // namespace triode
