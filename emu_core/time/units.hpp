// Public header. Types for times, sizes, cycle counts, bit rates and frequencies.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

namespace triode {

using Duration = std::chrono::nanoseconds;

// A moment on whichever clock drives the run. Live runs and captures count from 1970.
using Time = std::chrono::sys_time<Duration>;

struct ByteSize {
  std::uint64_t bytes = 0;
  constexpr auto operator<=>(const ByteSize&) const = default;
};

constexpr ByteSize mebibytes(std::uint64_t count) { return ByteSize{count << 20U}; }

struct Cycles {
  std::uint64_t count = 0;
};

struct BitRate {
  std::uint64_t bits_per_second = 0;
  constexpr auto operator<=>(const BitRate&) const = default;
};

struct Frequency {
  std::uint64_t hertz = 0;
  constexpr auto operator<=>(const Frequency&) const = default;
};

}  // namespace triode
