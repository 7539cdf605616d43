#pragma once

#include <map>
#include <span>

#include "triode/straggler/analysis/records.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

// Gathers findings for a report. Its totals cover them all, but its lists keep only the first.
class Summary final : public Findings {
 public:
  static constexpr std::size_t most_rank_records = 20'000;
  static constexpr std::size_t most_episodes = 10'000;

  void on_generation(const GenerationRecord& record) override;
  void on_episode(const Episode& episode) override;

  // A list of jobs, whose times count from `origin`.
  [[nodiscard]] Report report(std::span<const JobConclusion> conclusions, Time origin) const;

 private:
  struct RankTotals {
    std::uint64_t late_generations = 0;
    std::uint64_t missed_generations = 0;
    std::uint64_t episodes = 0;
    std::optional<Duration> worst_lateness;
    std::uint64_t blocks_missed = 0;
    bool may_have_missed_more = false;
    std::uint64_t resends = 0;
  };

  struct Job {
    std::uint64_t generation_count = 0;
    std::uint64_t episode_count = 0;
    std::uint64_t blocks = 0;
    std::uint64_t degraded_blocks = 0;
    std::map<Rank, RankTotals> ranks;
    std::vector<GenerationRecord> generations;
    std::vector<Episode> episodes;
  };

  static Report job_report(const Job& job, const JobConclusion& conclusion, Time origin);

  std::map<JobKey, Job> jobs_;
  std::size_t rank_records_ = 0;
  std::size_t episodes_ = 0;
};

}  // namespace triode
