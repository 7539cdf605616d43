// Nothing tells the datapath how long the light takes. So each layer begins with a preamble, in
// which a detector finds where the words begin among the converter's samples.
#pragma once

#include <functional>
#include <vector>

#include "triode/photonics/datapath/core.hpp"
#include "triode/photonics/datapath/count_action.hpp"

namespace triode::photonics {

inline constexpr std::size_t preamble_words = 10;

// For both modulators. It gives eight high samples and eight low ones, which are not dark.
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
