#include "triode/emu_core/time/time_series.hpp"

namespace triode {

void TimeSeries::extend_to(Time time) {
  const Time first = bins_.empty() ? time : start();
  const auto bins_needed = [&] { return static_cast<std::size_t>((time - first) / width_) + 1; };
  while (bins_needed() > max_bins) {
    bins_.resize(bins_.size() + (bins_.size() % 2));
    for (std::size_t i = 0; i < bins_.size(); i += 2)
      bins_[i / 2] = combined(bins_[i], bins_[i + 1]);
    bins_.resize(bins_.size() / 2);
    width_ *= 2;
  }
  bins_.resize(bins_needed());
  end_ = first + (width_ * std::ssize(bins_));
}

}  // namespace triode
