#include "triode/experiments/sweep/interval.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace triode {

ConfidenceInterval ConfidenceInterval::of(std::span<const double> samples) {
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  if (samples.size() < 2) return {.mean = mean};
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  const double t = boost::math::quantile(boost::math::students_t{count - 1}, 0.975);
  return {.mean = mean, .margin = t * std::sqrt(squares / (count - 1) / count)};
}

}  // namespace triode
