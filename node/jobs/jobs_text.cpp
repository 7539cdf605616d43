// The report of jobs, as tables and as metrics.

#include "triode/node/jobs/jobs_report.hpp"
#include "triode/platform/formats/text_table.hpp"

namespace triode {
namespace {

void add_work_metrics(Rank rank, const RankWorkReport& work, const Metrics::Labels& labels,
                      Metrics& metrics) {
  NamedValues<std::uint64_t> by_owner{{cell(rank), work.own_tickets}};
  for (const auto& [owner, tickets] : work.took) by_owner.emplace_back(cell(owner), tickets);
  metrics.add_each("worker_tickets_total", "Micro-batches handed to it, by their owner.", labels,
                   "owner", by_owner);
  metrics.add("worker_revocations_total", "Times that its tickets were taken back.", labels,
              work.revocations);
}

}  // namespace

std::string roots_table(const JobsReport& report) {
  std::string lines;
  for (const RootReport& job : report.jobs) {
    lines += fmt::format(
        "\njob {} ({}): {} blocks, {} degraded, {} overflowed, {} discarded, {} still open\n",
        cell(job.id), job.policy, job.blocks, job.degraded_blocks, job.overflowed_blocks,
        job.discarded_blocks, job.open_blocks);
    if (job.spread_ms.p50) {
      lines +=
          fmt::format("spread between workers: p50 {} ms, p99 {} ms, against a time-out of {} ms\n",
                      cell(job.spread_ms.p50), cell(job.spread_ms.p99), job.timeout_ms);
    }
    std::vector<Row> rows{
        {"rank", "health", "kept", "calls straggled", "sat out", "blocks missed", "blocks late"}};
    std::vector<RankWorkReport> work;
    for (const WorkerHealthReport& each : job.ranks) {
      if (each.work) work.push_back(*each.work);
      rows.push_back(cells(each.rank, each.health, percent(each.contribution), each.straggled_calls,
                           each.sat_out_calls, each.missed_blocks, each.late_blocks));
    }
    lines += aligned(rows) + work_table(work);
  }
  return lines;
}

std::string relays_table(const JobsReport& report) {
  std::vector<Row> copiers{{"copier of job", "feeder", "results"}};
  for (const auto& [id, feeder, results] : report.copiers)
    copiers.push_back(cells(id, feeder, results));
  std::vector<Row> partials{
      {"partial of job", "parent", "slots", "summed", "passed up", "parts", "flushed", "results"}};
  for (const PartialReport& each : report.partials) {
    partials.push_back(cells(each.id, each.parent, each.slots, each.summed, each.passed, each.parts,
                             each.flushed, each.results));
  }
  return (copiers.size() > partials.size() ? '\n' + aligned(copiers) : "") +
         (partials.size() > 1 ? '\n' + aligned(partials) : "");
}

void add_job_metrics(const JobsReport& report, Metrics& metrics) {
  for (const RootReport& job : report.jobs) {
    Metrics::Labels labels{{"job_id", cell(job.id)}};  // Prometheus keeps `job` for itself
    const auto add = [&](const char* name, const char* help, auto value) {
      metrics.add(name, help, labels, value);
    };
    add("job_workers", "Workers in the job.", job.workers);
    add("job_runs_total", "Times that a set of workers has joined.", job.runs);
    add("job_blocks_total", "Results made.", job.blocks);
    add("job_degraded_blocks_total", "Results that lack a worker.", job.degraded_blocks);
    add("job_aged_blocks_total", "Results that a timer thread closed.", job.aged_blocks);
    add("job_overflowed_blocks_total", "Results with a saturated sum.", job.overflowed_blocks);
    add("job_discarded_blocks_total", "Blocks given up with no result.", job.discarded_blocks);
    add("job_results_repeated_total", "Results that were sent again.", job.results_repeated);
    add("job_open_blocks", "Blocks that wait for a worker.", job.open_blocks);
    add("job_contribution_ratio", "Share of all values that reached a result.", job.contribution);

    labels.emplace_back("rank", "");
    for (const WorkerHealthReport& worker : job.ranks) {
      labels.back().second = cell(worker.rank);
      NamedValues<int> is_now;
      for (const auto& [word, condition] : condition_words)
        is_now.emplace_back(word, condition == worker.health);
      metrics.add_each("worker_health", "1 for the worker's present condition.", labels,
                       "condition", is_now);
      add("worker_contribution_ratio", "Share of its values that reached a result.",
          worker.contribution);
      add("worker_straggled_calls_total", "All-reduces in which it straggled.",
          worker.straggled_calls);
      add("worker_sat_out_calls_total", "All-reduces of which no block holds it.",
          worker.sat_out_calls);
      add("worker_missed_blocks_total", "Results that lack it.", worker.missed_blocks);
      add("worker_late_blocks_total", "Blocks that it reached late.", worker.late_blocks);
      if (const auto& work = worker.work; work.has_value())
        add_work_metrics(worker.rank, *work, labels, metrics);
    }
  }
}

}  // namespace triode
