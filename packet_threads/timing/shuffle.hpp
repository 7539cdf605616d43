// Delays each XTXN at random by under a microsecond. That changes the order in which XTXNs take
// effect, and so exposes a program's races.
#pragma once

#include <cstdint>
#include <random>

#include "triode/emu_core/time/units.hpp"

namespace triode {

class ThreadShuffler {
 public:
  explicit ThreadShuffler(std::uint64_t seed) : random_{seed} {}

  // Uses no standard distribution: those differ between libraries, and a seed must repeat anywhere.
  Duration next_delay() { return Duration{static_cast<Duration::rep>(random_() % 1000)}; }

 private:
  std::mt19937_64 random_;
};

}  // namespace triode
