// A histogram, in shared memory, of the time from a block's first contribution to its last.
#pragma once

#include <cstdint>
#include <optional>

#include "triode/chip/core/chip.hpp"
#include "triode/emu_core/time/histogram.hpp"

namespace triode {

class SpreadHistogram {
 public:
  explicit SpreadHistogram(Chip& chip)
      : buckets_{chip.array<std::uint64_t>("spread", Buckets::count)} {}

  void record(Thread& thread, Duration spread) const {
    thread.add(buckets_, Buckets::of(spread), 1);
  }
  // Rounded up by at most an eighth. Nothing before the first record.
  [[nodiscard]] std::optional<Duration> percentile(double share) const {
    return Buckets::percentile(share, [&](std::size_t bucket) { return buckets_.inspect(bucket); });
  }

 private:
  using Buckets = TimeBuckets<8>;

  SharedArray<std::uint64_t> buckets_;
};

}  // namespace triode
