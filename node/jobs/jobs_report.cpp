#include "triode/node/jobs/jobs_report.hpp"

namespace triode {
namespace {

std::optional<double> share_kept(std::uint64_t missed, std::uint64_t values) {
  if (values == 0) return std::nullopt;
  return static_cast<double>(values - missed) / static_cast<double>(values);
}

void add_health(const StragglerClassifier& monitor, std::uint64_t values, RootReport& report) {
  std::uint64_t missed_values = 0;
  RankSet::first(report.workers).for_each([&](Rank rank) {
    const WorkerHealth health = monitor.of(rank);
    missed_values += health.missed_values;
    if (health.straggled_calls > 0 || health.condition != Condition::healthy)
      report.stragglers.push_back(rank);
    report.ranks.push_back({.rank = rank,
                            .health = health.condition,
                            .contribution = share_kept(health.missed_values, values),
                            .straggled_calls = health.straggled_calls,
                            .sat_out_calls = health.sat_out_calls,
                            .missed_blocks = health.missed_blocks,
                            .late_blocks = health.late_blocks});
  });
  report.contribution = share_kept(missed_values, values * report.workers);
  const auto spread = [&](double share) {
    return reported_milliseconds_of(monitor.spread().percentile(share));
  };
  report.spread_ms = {.p50 = spread(0.5), .p99 = spread(0.99), .max = spread(1)};
  if (const auto [count, total, shortest, longest] = monitor.detections(); count > 0) {
    report.detection_ms = {count, reported_milliseconds(total / count),
                           reported_milliseconds(shortest), reported_milliseconds(longest)};
  }
}

void add_sharing(const TicketLedger& ledger, const RunningJob& running, RootReport& report) {
  SharingReport& sharing =
      report.sharing.emplace(SharingReport{.micro_batches = running.root.job().micro_batches,
                                           .patience = running.mitigation.settings().patience});
  if (ledger.usual_time() > Duration{})
    sharing.micro_batch_ms = reported_milliseconds(ledger.usual_time());
  TicketCounts counts;
  running.root.everyone().for_each([&](Rank taker) {
    running.root.everyone().for_each([&](Rank owner) {
      if (const auto count = ledger.tickets(taker, owner); count > 0) counts[taker][owner] = count;
    });
  });
  for (WorkerHealthReport& each : report.ranks)
    each.work = work_of(each.rank, counts, ledger.revocations(each.rank));
}

RootReport root_report(const RunningJob& running) {
  const auto& [config, root, mitigation] = running;
  const JobSettings& job = root.job();
  const JobCounters counters = root.counters();
  const std::size_t agreed_block = root.latest_run().block;
  RootReport report{.id = job.id,
                    .workers = job.workers,
                    .format = job.format,
                    .values = job.values,
                    .policy = config.policy_name(),
                    .timeout_ms = reported_milliseconds(mitigation.policy().timeout()),
                    .quorum = mitigation.settings().quorum_of(job.workers),
                    .block = agreed_block != 0 ? agreed_block : root.layout().block,
                    .window = root.layout().window,
                    .history = root.layout().history,
                    .runs = root.runs_started(),
                    .blocks = counters.blocks,
                    .degraded_blocks = counters.degraded_blocks,
                    .aged_blocks = counters.aged_blocks,
                    .overflowed_blocks = counters.overflowed_blocks,
                    .discarded_blocks = root.mishaps().discarded_blocks,
                    .open_blocks = root.open_blocks(),
                    .results_repeated = root.mishaps().results_repeated,
                    .policy_fault = mitigation.policy().fault()};
  if (const Measures& own = mitigation.policy().measures(); own.size() > 0)
    report.policy_measures = MeasuresReport::of(std::array{MeasuresRecord::of(own)});
  add_health(mitigation.health(), counters.values, report);
  if (const TicketLedger* ledger = mitigation.ledger()) add_sharing(*ledger, running, report);
  return report;
}

}  // namespace

JobsReport JobsReport::of(const JobManager& running, std::optional<JobId> only) {
  JobsReport report;
  for (const auto& [id, job] : running.roots()) {
    if (only.value_or(id) == id) report.jobs.push_back(root_report(job));
  }
  for (const auto& [id, relay] : running.relays()) {
    if (only.value_or(id) != id) continue;
    const auto& [copier, partial] = relay.roles;
    const std::uint64_t results = copier->counters().results;
    report.copiers.push_back(
        {id, to_string(relay.config.feeder.value_or(SwitchAddress{}).ip), results});
    if (!partial) continue;
    const PartialCounters counters = partial->counters();
    report.partials.push_back({.id = id,
                               .parent = to_string(partial->uplink().parent.ip),
                               .slots = partial->layout().slots,
                               .summed = counters.summed,
                               .passed = counters.passed,
                               .parts = counters.parts,
                               .flushed = counters.flushed,
                               .discarded = counters.discarded,
                               .results = results});
  }
  return report;
}

}  // namespace triode
