// Measured compute times, by step, rank and micro-batch. docs/reference/scenarios.md has the CSV's
// columns.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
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

  [[nodiscard]] std::size_t steps() const { return work_.size() / ranks_; }
  [[nodiscard]] std::size_t ranks() const { return ranks_; }
  // The most that a rank has in one step.
  [[nodiscard]] std::size_t micro_batches() const { return micro_batches_; }
  // Of a rank's whole step.
  [[nodiscard]] Duration median() const { return median_; }
  [[nodiscard]] Duration longest() const { return longest_; }

  // The trace repeats. A time that it lacks is the median of those that it has.
  [[nodiscard]] Duration at(std::size_t step, Rank rank) const { return work_at(step, rank).total; }
  [[nodiscard]] double share_of_last(std::size_t step, Rank rank) const;
  [[nodiscard]] Duration of_micro_batch(std::size_t step, Rank rank, std::size_t index) const {
    return micro_batch_times_[((((step % steps()) * ranks_) + rank.value()) * micro_batches_) +
                              index];
  }
  [[nodiscard]] Duration median_micro_batch(Rank rank) const { return medians_.at(rank.value()); }

 private:
  struct Work {
    Duration total{};
    Duration last{};  // micro-batch
  };

  [[nodiscard]] Work work_at(std::size_t step, Rank rank) const {
    return work_[((step % steps()) * ranks_) + rank.value()];
  }

  std::size_t ranks_ = 0;
  std::size_t micro_batches_ = 1;
  std::vector<Work> work_;
  std::vector<Duration> micro_batch_times_;  // zero where a rank has fewer than the most
  std::vector<Duration> medians_;
  Duration median_{};
  Duration longest_{};
};

}  // namespace triode
