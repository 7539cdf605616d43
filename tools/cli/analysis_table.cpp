#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/tools/cli/cells.hpp"
#include "triode/tools/cli/tables.hpp"

namespace triode {
namespace {

constexpr std::size_t most_rows = 50;

std::string count(const Report& value) { return value.is_null() ? "?" : text(value); }

std::string milliseconds(const Report& value) {
  return value.is_null() ? "?" : fmt::format("{:.1f}", value.get<double>());
}

std::string seconds(const Report& in_milliseconds) {
  return fmt::format("{:.3f}", in_milliseconds.get<double>() / 1000);
}

std::string generation_name(const Report& job, const Report& run, const std::string& generation) {
  return job.at("runs") > 1 ? fmt::format("{} of run {}", generation, text(run)) : generation;
}

std::string left_out(std::size_t shown, const Report& total, std::string_view what) {
  const std::size_t rest = total.get<std::size_t>() - shown;
  return rest == 0 ? "" : fmt::format("and {} more {}; --csv writes them all\n", rest, what);
}

std::string stragglers_table(const Report& job) {
  std::vector<Row> rows{{"rank", "episodes", "generations late", "generations missed",
                         "worst lateness, ms", "blocks missed", "resends"}};
  for (const Report& rank : job.at("ranks")) {
    rows.push_back({text(rank.at("rank")), text(rank.at("episodes")),
                    text(rank.at("late_generations")), text(rank.at("missed_generations")),
                    milliseconds(rank.at("worst_lateness_ms")), count(rank.at("blocks_missed")),
                    text(rank.at("resends"))});
  }
  return aligned(rows);
}

std::string episodes_table(const Report& job) {
  if (job.at("episode_count") == 0) {
    if (job.at("degraded_blocks") > 0)
      return "some rank straggled, but the capture cannot say which\n";
    return job.at("caveats").empty() ? "no rank straggled\n"
                                     : "no rank was seen to straggle; but see the notes above\n";
  }
  std::vector<Row> rows{{"episode", "rank", "generations", "from, s", "to, s", "worst lateness, ms",
                         "blocks missed"}};
  for (const Report& episode : job.at("episodes")) {
    if (rows.size() > most_rows) break;
    const std::string first = text(episode.at("first_generation"));
    const std::string last = text(episode.at("last_generation"));
    rows.push_back({text(episode.at("episode")), text(episode.at("rank")),
                    generation_name(job, episode.at("run"),
                                    first == last ? first : fmt::format("{}-{}", first, last)),
                    seconds(episode.at("start_ms")), seconds(episode.at("end_ms")),
                    milliseconds(episode.at("worst_lateness_ms")),
                    text(episode.at("blocks_missed"))});
  }
  return aligned(rows) + left_out(rows.size() - 1, job.at("episode_count"), "episodes");
}

std::string lateness_cell(const Report& part) {
  std::string lateness = milliseconds(part.at("lateness_ms"));
  if (part.at("status") == "late") return lateness + " late";
  if (part.at("status") != "missed") return lateness;
  return part.at("lateness_ms").is_null() ? "missed" : lateness + " missed";
}

// Of a long run it shows the generations in which someone straggled, if there are any.
std::string generations_table(const Report& job) {
  const bool picks = job.at("generation_count") > most_rows && job.at("episode_count") > 0;
  std::vector<Row> rows{{"generation", "at, s", "longest wait, ms", "degraded"}};
  for (const Report& rank : job.at("ranks")) rows[0].push_back("rank " + text(rank.at("rank")));
  for (const Report& generation : job.at("generations")) {
    const Report& parts = generation.at("ranks");
    const bool is_calm =
        std::ranges::all_of(parts, [](const Report& part) { return part.at("episode").is_null(); });
    if (rows.size() > most_rows || (picks && is_calm)) continue;
    Row row{generation_name(job, generation.at("run"), text(generation.at("generation"))),
            seconds(generation.at("start_ms")), milliseconds(generation.at("longest_wait_ms")),
            fmt::format("{} of {}", text(generation.at("degraded_blocks")),
                        text(generation.at("blocks")))};
    for (const Report& part : parts) row.push_back(lateness_cell(part));
    row.resize(rows[0].size(), "?");
    rows.push_back(std::move(row));
  }
  return "each rank's lateness, in ms:\n" + aligned(rows) +
         left_out(rows.size() - 1, job.at("generation_count"), "generations");
}

std::string job_name(const Report& job, const Report& jobs) {
  const auto namesakes = std::ranges::count_if(
      jobs, [&](const Report& other) { return other.at("id") == job.at("id"); });
  if (namesakes == 1) return text(job.at("id"));
  return fmt::format("{} at {}", text(job.at("id")),
                     job.at("root").is_null() ? "an unseen root" : text(job.at("root")));
}

std::string caveats_of(const Report& owner) {
  std::string lines;
  for (const Report& caveat : owner.at("caveats")) lines += "note: " + text(caveat) + '\n';
  return lines;
}

}  // namespace

std::string analysis_table(const Report& report) {
  std::string lines = fmt::format("{} frames\n", text(report.at("frames"))) + caveats_of(report);
  for (const Report& job : report.at("jobs")) {
    lines += fmt::format(
        "\njob {}: {} generations, {} blocks, {} degraded, {} resends; late means by over {} ms\n"
        "{}\n{}\n{}\n{}",
        job_name(job, report.at("jobs")), text(job.at("generation_count")), text(job.at("blocks")),
        text(job.at("degraded_blocks")), text(job.at("resends")), text(job.at("threshold_ms")),
        caveats_of(job), stragglers_table(job), episodes_table(job), generations_table(job));
  }
  return lines;
}

}  // namespace triode
