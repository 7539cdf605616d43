// Public header.
//
// A random number generator (SplitMix64) that is seeded by a list of keys, and is the same on every
// machine. Each part of an experiment has its own keys, so its draws never shift another's.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace triode {

class KeyedRng {
 public:
  constexpr explicit KeyedRng(std::initializer_list<std::uint64_t> keys) {
    for (const std::uint64_t key : keys) state_ = next() ^ key;
  }

  constexpr std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E37'79B9'7F4A'7C15;
    mixed = (mixed ^ (mixed >> 30U)) * 0xBF58'476D'1CE4'E5B9;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94D0'49BB'1331'11EB;
    return mixed ^ (mixed >> 31U);
  }

  // Uniform in [0, 1).
  double share() { return std::ldexp(static_cast<double>(next() >> 11U), -53); }
  double between(double min, double max) { return min + (share() * (max - min)); }
  constexpr std::size_t below(std::size_t count) { return next() % count; }

  // Draws an index in proportion to its weight. Nothing, if no weight is positive.
  std::optional<std::size_t> weighted(std::span<const double> weights) {
    double left = share() * std::accumulate(weights.begin(), weights.end(), 0.0);
    std::optional<std::size_t> drawn;
    for (std::size_t index = 0; index < weights.size() && left >= 0; ++index) {
      if (weights[index] > 0) drawn = index;
      left -= weights[index];
    }
    return drawn;
  }

  // std::shuffle differs from one standard library to the next.
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace triode
