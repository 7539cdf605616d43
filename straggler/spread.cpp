#include "triode/straggler/spread.hpp"

#include "triode/emu_core/time/histogram.hpp"

namespace triode {
namespace {

using Buckets = TimeBuckets<8>;

}  // namespace

Spread::Spread(Chip& chip) : buckets_{chip.array<std::uint64_t>("spread", Buckets::count)} {}

void Spread::record(Thread& thread, Duration spread) const {
  thread.add(buckets_, Buckets::of(spread), 1);
}

std::optional<Duration> Spread::percentile(double share) const {
  return Buckets::percentile(share, [&](std::size_t bucket) { return buckets_.inspect(bucket); });
}

}  // namespace triode
