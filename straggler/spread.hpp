#pragma once

#include <cstdint>
#include <optional>

#include "triode/chip/chip.hpp"

namespace triode {

// A histogram, in shared memory, of the time from a block's first contribution to its last.
class Spread {
 public:
  explicit Spread(Chip& chip);

  void record(Thread& thread, Duration spread) const;
  // Rounded up by at most an eighth. Nothing before the first record.
  [[nodiscard]] std::optional<Duration> percentile(double share) const;

 private:
  SharedArray<std::uint64_t> buckets_;
};

}  // namespace triode
