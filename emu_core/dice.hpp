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

// Random numbers that depend on nothing but their keys, so that what one part of an experiment
// draws never shifts what another gets. It is SplitMix64, and the same on every machine.
class Dice {
 public:
  constexpr explicit Dice(std::initializer_list<std::uint64_t> keys) {
    for (const std::uint64_t key : keys) state_ = next() ^ key;
  }

  constexpr std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E37'79B9'7F4A'7C15;
    mixed = (mixed ^ (mixed >> 30U)) * 0xBF58'476D'1CE4'E5B9;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94D0'49BB'1331'11EB;
    return mixed ^ (mixed >> 31U);
  }

  // From 0 up to 1, which is left out.
  double share() { return std::ldexp(static_cast<double>(next() >> 11U), -53); }
  double between(double least, double most) { return least + (share() * (most - least)); }
  constexpr std::size_t below(std::size_t count) { return next() % count; }

  // An index, in proportion to its weight. Nothing, if none has any.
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
