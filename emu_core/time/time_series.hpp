// A quantity over time, in bounded memory: bins of one width, which doubles whenever they run out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "triode/emu_core/time/units.hpp"

namespace triode {

class TimeSeries {
 public:
  static constexpr std::size_t max_bins = 512;

  // What a bin keeps of its samples. A bin with none is zero.
  enum class Keep : std::uint8_t { sum, peak };

  explicit TimeSeries(Keep keep) : keep_{keep} {}

  // `time` must never decrease.
  void add(Time time, std::uint64_t sample) {
    if (time >= end_) extend_to(time);
    bins_.back() = combined(bins_.back(), sample);
  }

  [[nodiscard]] Time start() const { return end_ - (width_ * std::ssize(bins_)); }
  [[nodiscard]] Duration width() const { return width_; }
  [[nodiscard]] const std::vector<std::uint64_t>& bins() const { return bins_; }

 private:
  [[nodiscard]] std::uint64_t combined(std::uint64_t one, std::uint64_t other) const {
    return keep_ == Keep::sum ? one + other : std::max(one, other);
  }
  void extend_to(Time time);

  Keep keep_;
  Duration width_ = std::chrono::microseconds{10};
  Time end_;
  std::vector<std::uint64_t> bins_;
};

}  // namespace triode
