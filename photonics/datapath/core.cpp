#include "triode/photonics/datapath/core.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace triode::photonics {
namespace {

// Box-Muller, because std::normal_distribution differs from one standard library to the next.
double standard_normal(KeyedRng& rng) {
  const double radius = std::sqrt(-2 * std::log1p(-rng.share()));
  return radius * std::cos(2 * std::numbers::pi * rng.share());
}

}  // namespace

Wavelength::Wavelength(std::size_t delay)
    : delay_{delay},
      mask_{std::bit_ceil(delay + (2 * word_size)) - 1},
      ring_(mask_ + 1 + word_size) {}

void Wavelength::darken() { std::ranges::fill(ring_, 0); }

void normalise(std::span<std::int32_t> values) {
  std::uint32_t bits = 0;
  for (const std::int32_t value : values) bits |= static_cast<std::uint32_t>(std::abs(value));
  const int excess = static_cast<int>(std::bit_width(bits)) - 8;
  for (std::int32_t& value : values) value = excess > 0 ? value >> excess : value * (1 << -excess);
}

void add_noise(std::span<std::int32_t> values, double sigma, KeyedRng& rng) {
  for (std::int32_t& value : values) {
    if (value == 0) continue;
    const double noisy = std::abs(std::abs(value) + (sigma * standard_normal(rng)));
    const auto magnitude =
        static_cast<std::int32_t>(std::lround(std::min<double>(noisy, brightest)));
    value = value < 0 ? -magnitude : magnitude;
  }
}

}  // namespace triode::photonics
