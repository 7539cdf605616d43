#include "triode/tools/report/switch_report.hpp"

#include <nlohmann/json.hpp>

#include "triode/tools/report/timing_report.hpp"

namespace triode {
namespace {

constexpr auto condition_words =
    std::to_array<Choice<Condition>>({{"healthy", Condition::healthy},
                                      {"temporary", Condition::temporary},
                                      {"permanent", Condition::permanent}});

Report port_report(const Switch& core, Port port, const Cable& cable) {
  const DeviceCounters counters = cable.totals();
  Report report{{"port", port.value()},
                {"source", cable.source()},
                {"frames_in", core.frames_in(port)},
                {"frames_out", counters.frames_out},
                {"dropped_out", counters.dropped_out.by_reason()},
                {"kernel_drops", counters.kernel_drops}};
  if (!cable.io().empty()) report["io"] = cable.io();
  for (const auto& [key, direction] :
       {std::pair{"link_in", Direction::in}, {"link_out", Direction::out}}) {
    const std::optional<Link>& link = cable.link(direction);
    if (!link) continue;
    const LinkCounters& carried = link->counters();
    report[key] = {{"frames", carried.frames},
                   {"bytes", carried.bytes},
                   {"lost", carried.lost},
                   {"queue_drops", carried.queue_drops}};
  }
  return report;
}

// Null until there is a result.
Report share_kept(std::uint64_t missed, std::uint64_t values) {
  if (values == 0) return nullptr;
  return static_cast<double>(values - missed) / static_cast<double>(values);
}

Report spread_report(const Spread& spread) {
  const auto at = [&](double share) {
    const auto time = spread.percentile(share);
    return time ? Report(reported_milliseconds(*time)) : Report(nullptr);
  };
  return {{"p50", at(0.5)}, {"p99", at(0.99)}, {"max", at(1)}};
}

Report detection_report(const Detections& detections) {
  if (detections.count == 0) return nullptr;
  return {{"count", detections.count},
          {"mean", reported_milliseconds(detections.total / detections.count)},
          {"min", reported_milliseconds(detections.shortest)},
          {"max", reported_milliseconds(detections.longest)}};
}

Report partial_report(const Partial& partial, const Copier& copier) {
  const PartialCounters counters = partial.counters();
  return {{"id", partial.job().id.value()},      {"parent", to_string(partial.uplink().parent.ip)},
          {"slots", partial.layout().slots},     {"summed", counters.summed},
          {"passed", counters.passed},           {"parts", counters.parts},
          {"flushed", counters.flushed},         {"discarded", counters.discarded},
          {"results", copier.counters().results}};
}

Report job_report(const RunningJob& running) {
  const JobSettings& job = running.root.job();
  const JobLayout& layout = running.root.layout();
  const JobCounters counters = running.root.counters();
  const MitigationSettings& mitigation = running.mitigation.settings();

  const std::size_t agreed_block = running.root.latest_run().block;

  Report ranks = Report::array();
  Report stragglers = Report::array();
  std::uint64_t missed_values = 0;
  running.root.everyone().for_each([&](Rank rank) {
    const WorkerHealth health = running.mitigation.health().of(rank);
    missed_values += health.missed_values;
    if (health.straggled_calls > 0 || health.condition != Condition::healthy)
      stragglers.push_back(rank.value());
    ranks.push_back({{"rank", rank.value()},
                     {"health", word_for(health.condition, condition_words)},
                     {"contribution", share_kept(health.missed_values, counters.values)},
                     {"straggled_calls", health.straggled_calls},
                     {"sat_out_calls", health.sat_out_calls},
                     {"missed_blocks", health.missed_blocks},
                     {"late_blocks", health.late_blocks}});
  });

  const PolicyHost* own = running.mitigation.own();
  Report report{
      {"id", job.id.value()},
      {"workers", job.workers},
      {"format", word_for(job.format, format_words)},
      {"values", word_for(job.values, value_words)},
      {"policy", running.config.policy_name()},
      {"timeout_ms", reported_milliseconds(own != nullptr ? own->timeout() : mitigation.timeout)},
      {"quorum", mitigation.quorum_of(job.workers)},
      {"block", agreed_block != 0 ? agreed_block : layout.block},
      {"window", layout.window},
      {"history", layout.history},
      {"runs", running.root.runs_started()},
      {"blocks", counters.blocks},
      {"degraded_blocks", counters.degraded_blocks},
      {"aged_blocks", counters.aged_blocks},
      {"overflowed_blocks", counters.overflowed_blocks},
      {"discarded_blocks", counters.discarded_blocks},
      {"open_blocks", running.root.open_blocks()},
      {"results_repeated", counters.results_repeated},
      {"contribution", share_kept(missed_values, counters.values * job.workers)},
      {"spread_ms", spread_report(running.mitigation.health().spread())},
      {"detection_ms", detection_report(running.mitigation.health().detections())},
      {"stragglers", stragglers},
      {"ranks", ranks}};
  if (own != nullptr && own->fault()) report["policy_fault"] = *own->fault();
  return report;
}

}  // namespace

Report jobs_report(const Appliance& appliance, std::optional<JobId> only) {
  Report list = Report::array();
  if (appliance.jobs() == nullptr) return list;
  for (const auto& [id, job] : appliance.jobs()->roots()) {
    if (only.value_or(id) == id) list.push_back(job_report(job));
  }
  return list;
}

Report partials_report(const Appliance& appliance, std::optional<JobId> only) {
  Report list = Report::array();
  if (appliance.jobs() == nullptr) return list;
  for (const auto& [id, relay] : appliance.jobs()->relays()) {
    const auto& [copier, partial] = relay.roles;
    if (partial && only.value_or(id) == id) list.push_back(partial_report(*partial, *copier));
  }
  return list;
}

Report copiers_report(const Appliance& appliance, std::optional<JobId> only) {
  Report list = Report::array();
  if (appliance.jobs() == nullptr) return list;
  for (const auto& [id, relay] : appliance.jobs()->relays()) {
    if (only.value_or(id) != id) continue;
    list.push_back({{"id", id.value()},
                    {"feeder", to_string(relay.config.feeder.value_or(SwitchAddress{}).ip)},
                    {"results", relay.roles.copier->counters().results}});
  }
  return list;
}

Report switch_report(const Appliance& appliance) {
  const Switch& core = appliance.core();
  const Ledger& ledger = core.ledger();
  const TimerCounters& timers = core.timer_counters();
  std::uint64_t frames_out = 0;
  Report ports = Report::array();
  for (const auto& [port, cable] : appliance.cables()) {
    frames_out += cable.totals().frames_out;
    ports.push_back(port_report(core, port, cable));
  }
  std::map<std::string, std::uint64_t> counters;
  for (const auto& [name, cell] : core.catalogue().counters()) counters[name] = cell->at(0);

  Report report = new_report();
  report.update({{"program", appliance.program_name()},
                 {"frames_in", ledger.frames_in},
                 {"forwarded", ledger.forwarded},
                 {"consumed", ledger.consumed},
                 {"dropped", ledger.dropped.by_reason()},
                 {"frames_out", frames_out},
                 {"timer_ticks", timers.ticks},
                 {"skipped_ticks", timers.skipped_ticks},
                 {"failed_ticks", timers.failed_ticks.by_reason()},
                 {"counters", counters},
                 {"ports", ports},
                 {"jobs", jobs_report(appliance)},
                 {"partials", partials_report(appliance)},
                 {"copiers", copiers_report(appliance)}});
  if (const auto seed = core.settings().shuffle) report["shuffle"] = *seed;
  if (const ChipTiming* timing = core.timing()) {
    report["chip"] = timing_report(*timing, core.settings().threads);
  }
  return report;
}

}  // namespace triode
