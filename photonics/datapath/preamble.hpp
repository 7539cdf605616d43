// The datapath does not know the delay of its optical path. So each layer starts with a known
// preamble, from which a detector finds the word boundaries in the ADC's samples.
#pragma once

#include <functional>
#include <vector>

#include "triode/photonics/datapath/core.hpp"
#include "triode/photonics/datapath/count_action.hpp"

namespace triode::photonics {

inline constexpr std::size_t preamble_words = 10;

// Sent to both modulators. The product is eight high samples and eight low but non-zero ones.
inline constexpr Word preamble_word{255, 255, 255, 255, 255, 255, 255, 255,
                                    128, 128, 128, 128, 128, 128, 128, 128};

class PreambleDetector {
 public:
  // `align` is told how many of the next samples still belong to the preamble.
  explicit PreambleDetector(const std::function<void(std::size_t rotation)>& align);

  void arm();
  void inspect(WordView samples);

 private:
  std::vector<CountAction> by_rotation_;
};

}  // namespace triode::photonics
