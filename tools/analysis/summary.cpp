#include "triode/tools/analysis/summary.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "triode/tools/analysis/records_file.hpp"

namespace triode {
namespace {

Report or_null(std::optional<std::uint64_t> count) { return count ? Report(*count) : Report(); }

Report or_null(std::optional<Duration> time) {
  return time ? Report(reported_milliseconds(*time)) : Report();
}

Report generation_report(const GenerationRecord& record, Time origin) {
  Report ranks = Report::array();
  for (const RankRecord& part : record.ranks) {
    ranks.push_back({{"rank", part.rank.value()},
                     {"status", word_for(part.status, punctuality_words)},
                     {"lateness_ms", or_null(part.lateness)},
                     {"episode", or_null(part.episode)},
                     {"blocks_sent", part.blocks_sent},
                     {"blocks_missed", or_null(part.blocks_missed)},
                     {"resends", part.resends}});
  }
  return {{"run", record.run},
          {"generation", record.generation},
          {"start_ms", reported_milliseconds(record.start - origin)},
          {"end_ms", reported_milliseconds(record.end - origin)},
          {"blocks", record.blocks},
          {"degraded_blocks", record.degraded_blocks},
          {"longest_wait_ms", or_null(record.longest_wait)},
          {"ranks", ranks}};
}

Report episode_report(const Episode& episode, Time origin) {
  return {{"episode", episode.number},
          {"run", episode.run},
          {"rank", episode.rank.value()},
          {"first_generation", episode.first_generation},
          {"last_generation", episode.last_generation},
          {"start_ms", reported_milliseconds(episode.start - origin)},
          {"end_ms", reported_milliseconds(episode.end - origin)},
          {"worst_lateness_ms", or_null(episode.worst_lateness)},
          {"blocks_missed", episode.blocks_missed}};
}

}  // namespace

void Summary::on_generation(const GenerationRecord& record) {
  Job& job = jobs_[record.job];
  ++job.generation_count;
  job.blocks += record.blocks;
  job.degraded_blocks += record.degraded_blocks;
  for (const RankRecord& part : record.ranks) {
    RankTotals& totals = job.ranks[part.rank];
    if (part.status == Punctuality::late) ++totals.late_generations;
    if (part.status == Punctuality::missed) ++totals.missed_generations;
    totals.worst_lateness = std::max(totals.worst_lateness, part.lateness);
    totals.blocks_missed += part.blocks_missed.value_or(0);
    totals.may_have_missed_more = totals.may_have_missed_more || !part.blocks_missed;
    totals.resends += part.resends;
  }
  rank_records_ += std::max<std::size_t>(record.ranks.size(), 1);
  if (rank_records_ <= most_rank_records) job.generations.push_back(record);
}

void Summary::on_episode(const Episode& episode) {
  Job& job = jobs_[episode.job];
  ++job.episode_count;
  ++job.ranks[episode.rank].episodes;
  if (++episodes_ <= most_episodes) job.episodes.push_back(episode);
}

Report Summary::job_report(const Job& job, const JobConclusion& conclusion, Time origin) {
  Report ranks = Report::array();
  Report stragglers = Report::array();
  std::uint64_t resends = 0;
  for (const auto& [rank, totals] : job.ranks) {
    if (totals.episodes > 0) stragglers.push_back(rank.value());
    resends += totals.resends;
    const bool is_unknown = totals.blocks_missed == 0 && totals.may_have_missed_more;
    ranks.push_back({{"rank", rank.value()},
                     {"episodes", totals.episodes},
                     {"late_generations", totals.late_generations},
                     {"missed_generations", totals.missed_generations},
                     {"worst_lateness_ms", or_null(totals.worst_lateness)},
                     {"blocks_missed", is_unknown ? Report() : Report(totals.blocks_missed)},
                     {"resends", totals.resends}});
  }
  Report generations = Report::array();
  for (const auto& record : job.generations)
    generations.push_back(generation_report(record, origin));
  std::vector<Episode> in_order = job.episodes;
  std::ranges::sort(in_order, {}, &Episode::number);
  Report episodes = Report::array();
  for (const Episode& episode : in_order) episodes.push_back(episode_report(episode, origin));

  return {{"id", conclusion.job.id.value()},
          {"root", conclusion.root ? Report(to_string(*conclusion.root)) : Report()},
          {"threshold_ms", reported_milliseconds(conclusion.threshold)},
          {"runs", conclusion.runs},
          {"generation_count", job.generation_count},
          {"episode_count", job.episode_count},
          {"blocks", job.blocks},
          {"degraded_blocks", job.degraded_blocks},
          {"resends", resends},
          {"stragglers", stragglers},
          {"caveats", conclusion.caveats},
          {"ranks", ranks},
          {"episodes", episodes},
          {"generations", generations}};
}

Report Summary::report(std::span<const JobConclusion> conclusions, Time origin) const {
  Report jobs = Report::array();
  for (const JobConclusion& conclusion : conclusions) {
    if (const auto job = jobs_.find(conclusion.job); job != jobs_.end()) {
      jobs.push_back(job_report(job->second, conclusion, origin));
    }
  }
  return jobs;
}

}  // namespace triode
