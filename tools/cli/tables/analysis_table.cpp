// The table of `triode analyze`.

#include <iterator>

#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

constexpr std::size_t max_rows = 50;

std::string tenths(std::optional<double> value) {
  return value ? fmt::format("{:.1f}", *value) : "?";
}

std::string seconds(double milliseconds) { return fmt::format("{:.3f}", milliseconds / 1000); }

std::string generation_name(const AnalyzedJob& job, std::uint64_t run,
                            const std::string& generation) {
  return job.runs > 1 ? fmt::format("{} of run {}", generation, run) : generation;
}

std::string with_rest(const std::vector<Row>& rows, std::size_t total, std::string_view what) {
  const std::size_t rest = total - (rows.size() - 1);
  return aligned(rows) +
         (rest == 0 ? "" : fmt::format("and {} more {}; --csv writes them all\n", rest, what));
}

std::string stragglers_table(const AnalyzedJob& job) {
  std::vector<Row> rows{{"rank", "episodes", "generations late", "generations missed",
                         "worst lateness, ms", "blocks missed", "resends"}};
  for (const RankTotals& each : job.ranks) {
    rows.push_back(cells(each.rank, each.episodes, each.late_generations, each.missed_generations,
                         tenths(each.worst_lateness_ms),
                         each.blocks_missed ? cell(each.blocks_missed) : "?", each.resends));
  }
  std::string causes;
  std::vector<RankWorkReport> work;
  for (const RankTotals& each : job.ranks) {
    if (each.work) work.push_back(*each.work);
    if (each.late_starts > 0)
      causes += fmt::format("rank {} started late in {} generations\n", cell(each.rank),
                            each.late_starts);
    if (const auto& link = each.slow_link) {
      causes += fmt::format(
          "the packets of rank {} came slowly in {} generations, on the way from {} to {}\n",
          cell(each.rank), each.slow_generations, link->from, link->to);
    }
  }
  return aligned(rows) + causes + work_table(work);
}

std::string episodes_table(const AnalyzedJob& job) {
  if (job.episode_count == 0) {
    if (job.degraded_blocks > 0) return "some rank straggled, but the capture cannot say which\n";
    return job.caveats.empty() ? "no rank straggled\n"
                               : "no rank was seen to straggle; but see the notes above\n";
  }
  std::vector<Row> rows{{"episode", "rank", "generations", "from, s", "to, s", "worst lateness, ms",
                         "blocks missed"}};
  for (const EpisodeReport& each : job.episodes) {
    if (rows.size() > max_rows) break;
    std::string span = cell(each.first_generation);
    if (each.last_generation != each.first_generation) span += '-' + cell(each.last_generation);
    rows.push_back(cells(each.episode, each.rank, generation_name(job, each.run, span),
                         seconds(each.start_ms), seconds(each.end_ms),
                         tenths(each.worst_lateness_ms), each.blocks_missed));
  }
  return with_rest(rows, job.episode_count, "episodes");
}

std::string lateness_cell(const GenerationReport::RankRow& part) {
  if (part.work && part.work->revocations > 0) return "revoked";
  if (part.work && part.blocks_sent == 0) return "absent";
  if (part.status == Punctuality::late) return tenths(part.lateness_ms) + " late";
  if (part.status != Punctuality::missed) return tenths(part.lateness_ms);
  return part.lateness_ms ? tenths(part.lateness_ms) + " missed" : "missed";
}

// For a long run, shows only the generations that had a straggler, if there are any.
std::string generations_table(const AnalyzedJob& job) {
  const bool picks = job.generation_count > max_rows && job.episode_count > 0;
  std::vector<Row> rows{{"generation", "at, s", "longest wait, ms", "degraded"}};
  for (const RankTotals& each : job.ranks) rows[0].push_back("rank " + cell(each.rank));
  for (const GenerationReport& each : job.generations) {
    const bool is_calm =
        std::ranges::all_of(each.ranks, [](const auto& part) { return !part.episode; });
    if (rows.size() > max_rows || (picks && is_calm)) continue;
    Row row{generation_name(job, each.run, cell(each.generation)), seconds(each.start_ms),
            tenths(each.longest_wait_ms),
            fmt::format("{} of {}", each.degraded_blocks, each.blocks)};
    std::ranges::transform(each.ranks, std::back_inserter(row), lateness_cell);
    row.resize(rows[0].size(), "?");
    rows.push_back(std::move(row));
  }
  return "each rank's lateness, in ms:\n" + with_rest(rows, job.generation_count, "generations");
}

std::string notes_of(const std::vector<std::string>& caveats) {
  std::string lines;
  for (const std::string& caveat : caveats) lines += "note: " + caveat + '\n';
  return lines;
}

}  // namespace

std::string analysis_table(const AnalysisReport& report) {
  std::string lines = fmt::format("{} frames\n", report.frames) + notes_of(report.caveats);
  for (const AnalyzedJob& job : report.jobs) {
    const bool shares_id = std::ranges::count(report.jobs, job.id, &AnalyzedJob::id) > 1;
    lines += fmt::format(
        "\njob {}{}: {} generations, {} blocks, {} degraded, {} resends; late means by over {} ms\n"
        "{}\n{}\n{}\n{}",
        cell(job.id), shares_id ? " at " + job.root.value_or("an unseen root") : "",
        job.generation_count, job.blocks, job.degraded_blocks, job.resends, job.threshold_ms,
        notes_of(job.caveats), stragglers_table(job), episodes_table(job), generations_table(job));
  }
  return lines;
}

}  // namespace triode
