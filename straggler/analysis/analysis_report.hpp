// The report of `triode analyze`. Its times count from the first frame.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "triode/platform/formats/json_fields.hpp"
#include "triode/straggler/analysis/records.hpp"
#include "triode/straggler/work_report.hpp"

namespace triode {

struct GenerationReport {
  struct RankRow {
    Rank rank;
    Punctuality status = Punctuality::unknown;
    std::optional<double> lateness_ms;
    std::optional<std::uint64_t> episode;
    std::uint64_t blocks_sent = 0;
    std::optional<std::uint64_t> blocks_missed;
    std::uint64_t resends = 0;
    std::uint64_t marks = 0;
    std::optional<DelayCause> cause;
    Omittable<RankWorkReport> work;
    TRIODE_JSON_FIELDS(rank, status, lateness_ms, episode, blocks_sent, blocks_missed, resends,
                       marks, cause, work)
  };

  std::uint64_t run = 0, generation = 0;
  double start_ms = 0, end_ms = 0;
  std::uint64_t blocks = 0, degraded_blocks = 0;
  std::optional<double> longest_wait_ms;
  std::vector<RankRow> ranks;
  TRIODE_JSON_FIELDS(run, generation, start_ms, end_ms, blocks, degraded_blocks, longest_wait_ms,
                     ranks)
};

struct EpisodeReport {
  std::uint64_t episode = 0, run = 0;
  Rank rank;
  std::uint32_t first_generation = 0, last_generation = 0;
  double start_ms = 0, end_ms = 0;
  std::optional<double> worst_lateness_ms;
  std::uint64_t blocks_missed = 0;
  TRIODE_JSON_FIELDS(episode, run, rank, first_generation, last_generation, start_ms, end_ms,
                     worst_lateness_ms, blocks_missed)
};

struct RankTotals {
  struct Hop {
    std::string from, to;
    TRIODE_JSON_FIELDS(from, to)
  };

  Rank rank;
  std::uint64_t episodes = 0, late_generations = 0, missed_generations = 0;
  std::optional<double> worst_lateness_ms;
  // Empty if the frames show no missed block but could hide some.
  std::optional<std::uint64_t> blocks_missed = 0;
  std::uint64_t resends = 0;
  std::uint64_t marks = 0, late_starts = 0, slow_generations = 0;
  std::optional<Hop> slow_link;
  Omittable<RankWorkReport> work;  // its `revocations` count generations
  TRIODE_JSON_FIELDS(rank, episodes, late_generations, missed_generations, worst_lateness_ms,
                     blocks_missed, resends, marks, late_starts, slow_generations, slow_link, work)
};

struct AnalyzedJob {
  JobId id;
  std::optional<std::string> root;
  double threshold_ms = 0;
  std::uint64_t runs = 0, generation_count = 0, episode_count = 0;
  std::uint64_t blocks = 0, degraded_blocks = 0, resends = 0;
  std::vector<Rank> stragglers;
  std::vector<std::string> caveats;
  std::vector<RankTotals> ranks;
  std::vector<EpisodeReport> episodes;
  std::vector<GenerationReport> generations;
  TRIODE_JSON_FIELDS(id, root, threshold_ms, runs, generation_count, episode_count, blocks,
                     degraded_blocks, resends, stragglers, caveats, ranks, episodes, generations)
};

struct AnalysisReport {
  std::uint64_t frames = 0, unstamped_frames = 0;
  std::string start_ns;
  std::vector<std::string> caveats;
  std::vector<AnalyzedJob> jobs;
  Omittable<std::string> error;
  TRIODE_JSON_FIELDS(frames, unstamped_frames, start_ns, caveats, jobs, error)
};

// Collects the jobs of a report. Totals cover everything, but lists stop at the limits below.
class AnalysisSummary final : public AnalysisSink {
 public:
  static constexpr std::size_t max_rank_records = 20'000;
  static constexpr std::size_t max_episodes = 10'000;

  explicit AnalysisSummary(Time origin) : origin_{origin} {}

  void on_generation(const GenerationRecord& record) override;
  void on_episode(const StragglerEpisode& episode) override;

  // Call it once, at the end.
  std::vector<AnalyzedJob> take_jobs(std::span<const JobConclusion> conclusions);

 private:
  void add_work(const GenerationRecord& record, GenerationReport& generation);

  Time origin_;
  std::map<JobKey, TicketCounts> tickets_;
  std::map<JobKey, AnalyzedJob> jobs_;
  std::map<JobKey, std::map<Rank, RankTotals>> ranks_;
  std::size_t rank_records_ = 0;
  std::size_t episodes_ = 0;
};

}  // namespace triode
