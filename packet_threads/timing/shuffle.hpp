#pragma once

#include <cstdint>
#include <random>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// Delays each XTXN by under a microsecond, to change the order in which they take effect.
class Shuffle {
 public:
  explicit Shuffle(std::uint64_t seed) : random_{seed} {}

  // The standard fixes this engine's output but no distribution's, and a seed must repeat anywhere.
  Duration next_delay() { return Duration{static_cast<Duration::rep>(random_() % 1000)}; }

 private:
  std::mt19937_64 random_;
};

}  // namespace triode
