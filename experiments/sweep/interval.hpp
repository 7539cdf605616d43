// The mean of some samples, and its confidence interval.
#pragma once

#include <optional>
#include <span>

namespace triode {

struct ConfidenceInterval {
  // There must be a sample.
  static ConfidenceInterval of(std::span<const double> samples);

  double mean = 0;
  // Half the width of the mean's 95% interval, by Student's t. One sample gives none.
  std::optional<double> margin;
};

}  // namespace triode
