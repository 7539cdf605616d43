#include "triode/photonics/datapath/preamble.hpp"

#include <bit>

namespace triode::photonics {
namespace {

// Halfway between the levels: dark is 0, low 64 and high 254.
constexpr std::uint8_t min_low = 32;
constexpr std::uint8_t min_high = 160;

constexpr std::uint16_t high_lanes_when_aligned = 0x00FF;

}  // namespace

PreambleDetector::PreambleDetector(const std::function<void(std::size_t)>& align) {
  for (std::size_t rotation = 0; rotation < word_size; ++rotation) {
    by_rotation_.emplace_back([align, rotation] { align(rotation); });
  }
}

// A misaligned preamble spans one more ADC word and fills neither outer one, so one word fewer
// matches.
void PreambleDetector::arm() {
  for (CountAction& unit : by_rotation_) unit.load(preamble_words - 1);
  by_rotation_.front().load(preamble_words);
}

void PreambleDetector::inspect(WordView samples) {
  unsigned high_lanes = 0;
  for (std::size_t lane = 0; lane < word_size; ++lane) {
    if (samples[lane] < min_low) return;
    if (samples[lane] >= min_high) high_lanes |= 1U << lane;
  }
  for (std::size_t rotation = 0; rotation < word_size; ++rotation) {
    if (high_lanes == std::rotl(high_lanes_when_aligned, static_cast<int>(rotation))) {
      by_rotation_[rotation].count();
    }
  }
}

}  // namespace triode::photonics
