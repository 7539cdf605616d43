// Measured compute times, by step and rank. docs/reference/scenarios.md has the CSV's columns.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "triode/aggregation/wire/rank_set.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

class StepTrace {
 public:
  static constexpr std::size_t max_rows = 5'000'000;

  // Which rows to take, of a file that has several jobs or runs.
  struct Selection {
    std::optional<std::size_t> job;
    std::optional<std::size_t> run;
  };

  // Throws an InputError.
  static StepTrace read(const std::filesystem::path& path, Selection selection);

  [[nodiscard]] std::size_t steps() const { return times_.size() / ranks_; }
  [[nodiscard]] std::size_t ranks() const { return ranks_; }
  [[nodiscard]] Duration median() const { return median_; }
  [[nodiscard]] Duration longest() const { return longest_; }
  // The trace repeats. A time that it lacks is the median.
  [[nodiscard]] Duration at(std::size_t step, Rank rank) const {
    return times_.at(((step % steps()) * ranks_) + rank.value()).value_or(median_);
  }

 private:
  std::size_t ranks_ = 0;
  std::vector<std::optional<Duration>> times_;
  Duration median_{};
  Duration longest_{};
};

}  // namespace triode
