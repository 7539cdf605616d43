// The tables of simulations, sweeps and the lab.

#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

constexpr std::size_t max_ranks_shown = 16;

std::string names(const std::vector<std::string>& list) {
  constexpr std::size_t max_shown = 8;
  if (list.size() > max_shown) return fmt::format("{} and {} more", list.front(), list.size() - 1);
  return fmt::format("{}", fmt::join(list, ", "));
}

// With many ranks, shows only those with the lowest share of gradients kept.
std::string ranks_table(std::vector<RankReport> ranks) {
  const std::size_t hidden = ranks.size() - std::min(ranks.size(), max_ranks_shown);
  if (hidden > 0) {
    std::ranges::sort(
        ranks, {}, [](const RankReport& each) { return std::pair{each.contribution, each.rank}; });
  }
  std::vector<Row> rows{{"rank", "host", "step, ms", "gradients kept", "pauses", "steps left out"}};
  for (const RankReport& each : std::span{ranks}.first(ranks.size() - hidden)) {
    const std::string step = each.iteration_ms ? cell(each.iteration_ms->mean) : "-";
    rows.push_back({cell(each.rank), each.host, each.crashed ? "crashed" : step,
                    percent(each.contribution),
                    each.history ? cell(each.history->pauses.size()) : "-",
                    each.history ? cell(each.history->left_out.size()) : "-"});
  }
  return aligned(rows) +
         (hidden > 0 ? fmt::format("and {} that kept as much or more\n", hidden) : "");
}

std::string causes_of_straggling(const std::vector<RankReport>& ranks) {
  RankSet started_late;
  std::map<std::string, RankSet> behind;
  for (const RankReport& each : ranks) {
    if (each.late_starts > 0) started_late.insert(each.rank);
    if (const auto& link = each.slow_link)
      behind[fmt::format("the link from {} to {} ({})", link->from, link->to, link->cause)].insert(
          each.rank);
  }
  const auto listed = [](const RankSet& set) {
    return set.size() > 8 ? fmt::format("{} ranks", set.size()) : to_string(set);
  };
  std::string lines =
      started_late.empty() || behind.empty() ? "" : listed(started_late) + " started late\n";
  for (const auto& [link, slowed] : behind)
    lines += fmt::format("the packets of {} came slowly, through {}\n", listed(slowed), link);
  return lines;
}

std::string roles_of(const JobReport& job) {
  std::string words = "root " + job.root;
  if (!job.partials.empty()) words += "; partials " + names(job.partials);
  if (job.copiers != job.partials)
    words += "; copiers " + (job.copiers.empty() ? "none" : names(job.copiers));
  words += "; window " + cell(job.window);
  if (job.gap_ns != Duration{})
    words += fmt::format("; gap {:g} us", reported_microseconds(job.gap_ns));
  return job.sharing ? words : words + "; quorum " + cell(job.quorum);
}

std::string job_table(const JobReport& job) {
  const bool is_in_switch = job.collective == Collective::in_switch;
  const std::string heading = fmt::format(
      "job {}: {} workers all-reduce {:g} MB{} in each of {} steps, {}\n", cell(job.id),
      job.workers, static_cast<double>(job.bytes) / 1e6,
      job.buckets > 1 ? fmt::format(", in {} buckets,", job.buckets) : "", job.iterations,
      is_in_switch ? fmt::format("under `{}`", job.policy) : "by a " + cell(job.collective));
  if (!job.iteration_ms) return heading + "it did not finish\n";
  const auto [mean, p50, p99] = *job.iteration_ms;
  const char* checked = job.payload == PayloadKind::values
                            ? "verified: sums and contributors"
                            : "verified: contributors; packets carried lengths only";
  std::vector<Row> rows{
      {"step time", fmt::format("mean {} ms, p50 {}, p99 {}", mean, p50, p99)},
      {"gradients kept", percent(job.contribution)},
      {"full batch", cell(job.full_batch_ms) + " ms"},
      {"communication", cell(job.exposed_ms) + " ms a step not hidden by compute"},
      {"results", job.verified ? checked : "WRONG"}};
  if (is_in_switch) rows.push_back({"roles", roles_of(job)});
  if (const auto& sharing = job.sharing) {
    rows.push_back({"micro-batches",
                    fmt::format("{} a rank, of about {} ms; patience {:g}", sharing->micro_batches,
                                cell(sharing->micro_batch_ms), sharing->patience)});
  }
  std::vector<RankWorkReport> work;
  for (const RankReport& each : job.ranks) {
    if (each.work && job.workers <= max_ranks_shown) work.push_back(*each.work);
  }
  if (const auto& detection = job.detection_ms)
    rows.push_back(
        {"detection", fmt::format("mean {} ms, of {}", detection->mean, detection->count)});
  return heading + aligned(rows) +
         (job.policy_measures ? measures_table(*job.policy_measures) : "") + '\n' +
         ranks_table(job.ranks) + work_table(work) + causes_of_straggling(job.ranks);
}

std::string estimate(const PointSummary& point, std::string_view column, double scale) {
  const auto& [mean, low, high] = point.measures.find(column)->second;
  if (!mean) return "-";
  if (!low || !high) return fmt::format("{:.1f}", scale * *mean);
  return fmt::format("{:.1f} ({:.1f} to {:.1f})", scale * *mean, scale * *low, scale * *high);
}

// As many of the user's own columns as fit beside the rest, the apps' first.
std::vector<std::string> own_columns_to_show(const SweepReport& report) {
  constexpr std::size_t max_shown = 3;
  std::vector<std::string> columns = report.points.front().own_columns;
  std::erase_if(columns, [](const std::string& column) {
    return column.ends_with(".p50") || column.ends_with(".p99") || column.starts_with("node.");
  });
  // A distribution is most often what an experiment is about.
  std::ranges::sort(columns, {}, [&](const std::string& column) {
    return std::pair{!report.points.front().measures.contains(column + ".p50"), column};
  });
  columns.resize(std::min(columns.size(), max_shown));
  return columns;
}

std::string own_estimate(const PointSummary& point, std::string_view column) {
  const auto& [mean, low, high] = point.measures.find(column)->second;
  if (!mean) return "-";
  if (!low || !high) return fmt::format("{:.6g}", *mean);
  return fmt::format("{:.6g} ({:.6g} to {:.6g})", *mean, *low, *high);
}

}  // namespace

std::string scenario_table(const ScenarioReport& report) {
  std::string lines;
  for (const JobReport& job : report.jobs) lines += job_table(job) + '\n';
  const bool has_plan =
      std::ranges::count(report.jobs, Collective::in_switch, &JobReport::collective) > 0;
  lines += requests_table(report) + apps_table(report) + programs_table(report);
  for (const auto& [from, to, sent, received] : report.traffic) {
    lines += fmt::format("traffic from {} to {}: {} of {} packets had arrived by the end\n", from,
                         to, received, sent);
  }
  return lines + fmt::format(
                     "{}{}, seed {}: links carried {:.6g} MB; {} frames lost, {} dropped by full "
                     "queues{}\n",
                     report.live ? "live" : "in virtual time",
                     (report.grain > 1 ? fmt::format(", grain {}", report.grain) : "") +
                         (has_plan ? fmt::format(", plan `{}`", report.plan) : ""),
                     report.seed, static_cast<double>(report.network_bytes) / 1e6,
                     report.lost_frames, report.queue_drops,
                     report.marks > 0 ? fmt::format(", {} marked", report.marks) : "");
}

std::string sweep_table(const SweepReport& report) {
  const SweepDescription design = report.description.value_or(SweepDescription{});
  const bool shows_jobs = std::ranges::any_of(
      report.points, [](const PointSummary& point) { return point.job && point.job != JobId{1}; });
  std::vector<Row> rows(1);
  for (const SweepAxis& axis : design.varied) rows[0].push_back(axis.key);
  if (shows_jobs) rows[0].emplace_back("job");
  const std::vector<std::string> own = own_columns_to_show(report);
  const bool has_jobs = own.empty() || std::ranges::any_of(report.points, [](const auto& point) {
                          return point.job.has_value();
                        });
  if (has_jobs) {
    rows[0].insert(rows[0].end(), {"steps", "step time, ms", "gradients kept, %", "full batch, ms",
                                   "all links, MB"});
  }
  rows[0].insert(rows[0].end(), own.begin(), own.end());
  rows[0].emplace_back("status");
  for (const PointSummary& point : report.points) {
    Row& row = rows.emplace_back();
    for (const auto& [key, value] : point.values) row.push_back(scalar_text(value));
    if (shows_jobs) row.push_back(cell(point.job));
    const std::string error = point.error.substr(0, point.error.find('\n'));
    if (has_jobs) {
      row.insert(row.end(),
                 {cell(point.steps), estimate(point, "iteration_ms", 1),
                  estimate(point, "contribution", 100), estimate(point, "full_batch_ms", 1),
                  estimate(point, "network_bytes", 1e-6)});
    }
    for (const std::string& column : own) row.push_back(own_estimate(point, column));
    row.push_back(point.status + (error.empty() ? "" : ": ") + error);
  }
  return aligned(rows) +
         (report.pending > 0
              ? fmt::format("\n{} runs of other shards are still to come.", report.pending)
              : "") +
         fmt::format("\n{} summary.csv and runs.csv are in {}\n",
                     design.seeds > 1 ? "Intervals are 95%, over the seeds."
                                      : "Intervals need two --seeds or more.",
                     report.folder) +
         (report.files ? plot_table({*report.files}) : "");
}

std::string plot_table(const PlotReport& report) {
  return fmt::format("wrote {}\n", fmt::join(report.files, " and "));
}

std::string lab_up_table(const LabDescription& report) {
  std::vector<Row> rows{{"node", "kind", "address"}};
  for (const auto& node : report.nodes) rows.push_back({node.name, node.kind, node.address});
  std::string lines = aligned(rows) + '\n';
  for (const auto& job : report.jobs) {
    lines += fmt::format("job {} has its root at {} ({}), and its ranks on {}\n", cell(job.id),
                         job.address, job.root, names(job.hosts));
  }
  return lines +
         fmt::format("The MTU is {}. Control sockets are in {}\n", report.mtu, report.folder);
}

std::string lab_down_table(const LabDownReport& report) {
  std::vector<Row> rows{{"switch", "frames in", "frames out"}};
  for (const auto& [name, own] : report.switches)
    rows.push_back(cells(name, own.frames_in, own.frames_out));
  return (rows.size() > 1 ? aligned(rows) : "") + fmt::format("'{}' is down\n", report.name);
}

}  // namespace triode
