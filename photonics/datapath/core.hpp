// The photonic core: two modulators in series multiply two intensities of light.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "triode/emu_core/keyed_rng.hpp"

namespace triode::photonics {

// The samples that the DACs and ADCs convert in one cycle.
inline constexpr std::size_t word_size = 16;
using Word = std::array<std::uint8_t, word_size>;
using WordView = std::span<const std::uint8_t, word_size>;
using SignWord = std::array<std::int8_t, word_size>;  // each is 1 or -1

inline constexpr std::uint8_t brightest = 255;

constexpr std::size_t words_for(std::size_t samples) {
  return (samples + word_size - 1) / word_size;
}

constexpr std::uint8_t optical_product(std::uint8_t one, std::uint8_t other) {
  return static_cast<std::uint8_t>(static_cast<std::uint16_t>(one * other) >> 8U);
}

// The light of one wavelength, from its modulators to its detector. Samples count from the start
// of a layer, and the path shifts them by a delay that need not be a whole number of words.
class Wavelength {
 public:
  explicit Wavelength(std::size_t delay);

  // Clears the optical path, so that samples count from zero again.
  void darken();

  void modulate(std::size_t cycle, const Word& activations, const Word& weights) {
    Word light;
    for (std::size_t lane = 0; lane < word_size; ++lane) {
      light[lane] = optical_product(activations[lane], weights[lane]);
    }
    const std::size_t place = (cycle * word_size) & mask_;
    std::memcpy(&ring_[place], light.data(), word_size);
    if (place == 0) std::memcpy(&ring_[mask_ + 1], light.data(), word_size);
  }

  // Reads the word that starts at `sample`, which must lie within the last two cycles.
  [[nodiscard]] WordView detect(std::size_t sample) const {
    return WordView{&ring_[(sample - delay_) & mask_], word_size};
  }

 private:
  std::size_t delay_;
  std::size_t mask_;
  std::vector<std::uint8_t> ring_;  // its first word is repeated at its end, so no read wraps
};

// Shifts all values alike, until the highest bit of the largest magnitude is bit 7.
void normalise(std::span<std::int32_t> values);

// Adds Gaussian noise to each magnitude. Zero stays zero, and results are capped at `brightest`.
void add_noise(std::span<std::int32_t> values, double sigma, KeyedRng& rng);

}  // namespace triode::photonics
