#include "triode/platform/formats/report.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {

TimeSummary TimeSummary::of(std::vector<double> times) {
  std::ranges::sort(times);
  const auto percentile = [&](std::size_t percent) {
    return times.at((((percent * times.size()) + 99) / 100) - 1);
  };
  const double mean =
      std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
  return {.mean = std::round(mean * 1000) / 1000, .p50 = percentile(50), .p99 = percentile(99)};
}

std::optional<TimeSummary> TimeSummary::of_latencies(const std::vector<Duration>& latencies) {
  if (latencies.empty()) return std::nullopt;
  std::vector<double> times(latencies.size());
  std::ranges::transform(latencies, times.begin(), reported_microseconds);
  return of(std::move(times));
}

double reported_milliseconds(Duration duration) {
  return in_milliseconds(std::chrono::round<std::chrono::microseconds>(duration));
}

std::optional<double> reported_milliseconds_of(std::optional<Duration> duration) {
  return duration ? std::optional{reported_milliseconds(*duration)} : std::nullopt;
}

}  // namespace triode
