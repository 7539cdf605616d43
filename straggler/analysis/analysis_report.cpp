#include "triode/straggler/analysis/analysis_report.hpp"

#include <algorithm>
#include <utility>

#include "triode/platform/formats/report.hpp"

namespace triode {

void AnalysisSummary::on_generation(const GenerationRecord& record) {
  AnalyzedJob& job = jobs_[record.job];
  ++job.generation_count;
  job.blocks += record.blocks;
  job.degraded_blocks += record.degraded_blocks;
  GenerationReport generation{.run = record.run,
                              .generation = record.generation,
                              .start_ms = reported_milliseconds(record.start - origin_),
                              .end_ms = reported_milliseconds(record.end - origin_),
                              .blocks = record.blocks,
                              .degraded_blocks = record.degraded_blocks,
                              .longest_wait_ms = reported_milliseconds_of(record.longest_wait)};
  for (const RankRecord& row : record.ranks) {
    const auto lateness = reported_milliseconds_of(row.lateness);
    generation.ranks.push_back({row.rank, row.status, lateness, row.episode, row.blocks_sent,
                                row.blocks_missed, row.resends, row.marks, row.cause});
    RankTotals& totals = ranks_[record.job][row.rank];
    if (row.status == Punctuality::late) ++totals.late_generations;
    if (row.status == Punctuality::missed) ++totals.missed_generations;
    totals.worst_lateness_ms = std::max(totals.worst_lateness_ms, lateness);
    const std::uint64_t missed = totals.blocks_missed.value_or(0) + row.blocks_missed.value_or(0);
    const bool is_known = missed > 0 || (totals.blocks_missed && row.blocks_missed);
    totals.blocks_missed = is_known ? std::optional{missed} : std::nullopt;
    totals.resends += row.resends;
    totals.marks += row.marks;
    if (row.cause == DelayCause::late_start) ++totals.late_starts;
    if (row.cause == DelayCause::slow_packets) {
      ++totals.slow_generations;
      totals.slow_link = {to_string(row.hop.from), to_string(row.hop.to)};
    }
    job.resends += row.resends;
  }
  add_work(record, generation);
  rank_records_ += std::max<std::size_t>(record.ranks.size(), 1);
  if (rank_records_ <= max_rank_records) job.generations.push_back(std::move(generation));
}

void AnalysisSummary::add_work(const GenerationRecord& record, GenerationReport& generation) {
  TicketCounts counts;
  for (const RankRecord& row : record.ranks) {
    if (row.tickets) counts[row.rank] = row.tickets->by_owner;
  }
  for (std::size_t index = 0; const RankRecord& row : record.ranks) {
    if (!row.tickets) return;
    const std::uint64_t revocations = row.tickets->was_revoked ? 1 : 0;
    generation.ranks.at(index++).work = work_of(row.rank, counts, revocations);
    auto& total = ranks_[record.job][row.rank].work;
    (total ? *total : total.emplace()).revocations += revocations;
    for (const auto& [owner, tickets] : row.tickets->by_owner)
      tickets_[record.job][row.rank][owner] += tickets;
  }
}

void AnalysisSummary::on_episode(const StragglerEpisode& episode) {
  AnalyzedJob& job = jobs_[episode.job];
  ++job.episode_count;
  ++ranks_[episode.job][episode.rank].episodes;
  if (++episodes_ > max_episodes) return;
  job.episodes.push_back({.episode = episode.number,
                          .run = episode.run,
                          .rank = episode.rank,
                          .first_generation = episode.first_generation,
                          .last_generation = episode.last_generation,
                          .start_ms = reported_milliseconds(episode.start - origin_),
                          .end_ms = reported_milliseconds(episode.end - origin_),
                          .worst_lateness_ms = reported_milliseconds_of(episode.worst_lateness),
                          .blocks_missed = episode.blocks_missed});
}

std::vector<AnalyzedJob> AnalysisSummary::take_jobs(std::span<const JobConclusion> conclusions) {
  std::vector<AnalyzedJob> all;
  for (const JobConclusion& conclusion : conclusions) {
    if (!jobs_.contains(conclusion.job)) continue;
    AnalyzedJob& job = all.emplace_back(std::move(jobs_.at(conclusion.job)));
    job.id = conclusion.job.id;
    if (conclusion.root) job.root = to_string(*conclusion.root);
    job.threshold_ms = reported_milliseconds(conclusion.threshold);
    job.runs = conclusion.runs;
    job.caveats = conclusion.caveats;
    for (const auto& [rank, totals] : ranks_[conclusion.job]) {
      job.ranks.emplace_back(totals).rank = rank;
      if (totals.work)
        job.ranks.back().work = work_of(rank, tickets_[conclusion.job], totals.work->revocations);
      if (totals.episodes > 0) job.stragglers.push_back(rank);
    }
    std::ranges::sort(job.episodes, {}, &EpisodeReport::episode);
  }
  return all;
}

}  // namespace triode
