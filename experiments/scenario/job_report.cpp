#include "triode/experiments/scenario/job_report.hpp"

#include "triode/emu_core/time/quantities.hpp"
#include "triode/node/programs/aggregate.hpp"

namespace triode {
namespace {

using Records = std::vector<const TrainingRecord*>;

constexpr double nearly_shut_out = 0.25;

// A step ends when every rank that is in its last block has the result. So a straggler that the job
// went on without does not count, and one that it waited for does.
std::vector<double> step_times_of(const Records& records) {
  std::vector<double> times;
  Duration last_end{};
  for (std::size_t step = 0; step < records.front()->steps.size(); ++step) {
    Duration earliest = Duration::max();
    std::optional<Duration> latest_of_those_in;
    for (const TrainingRecord* record : records) {
      const StepRecord& own = record->steps.at(step);
      earliest = std::min(earliest, own.end);
      if (own.is_in_last_block) latest_of_those_in = std::max(latest_of_those_in, {own.end});
    }
    const Duration end = std::max(last_end, latest_of_those_in.value_or(earliest));
    times.push_back(reported_milliseconds(end - std::exchange(last_end, end)));
  }
  return times;
}

// From when the last rank that is in a step has computed, until the step ends.
double mean_exposed_milliseconds(const Records& records) {
  const std::size_t steps = records.front()->steps.size();
  Duration sum{};
  for (std::size_t step = 0; step < steps; ++step) {
    Duration computed{};
    Duration ended{};
    for (const TrainingRecord* record : records) {
      const StepRecord& own = record->steps.at(step);
      if (!own.is_in_last_block) continue;
      computed = std::max(computed, own.compute_end);
      ended = std::max(ended, own.end);
    }
    sum += ended - computed;
  }
  return reported_milliseconds(sum / static_cast<Duration::rep>(steps));
}

RankReport::History history_of(const TrainingRecord& record) {
  RankReport::History history{.iterations_sat_out = record.steps_sat_out()};
  for (std::size_t number = 0; const StepRecord& step : record.steps) {
    if (step.pause > Duration{}) {
      history.pauses.push_back({number, reported_milliseconds(step.pause_end - step.pause),
                                reported_milliseconds(step.pause)});
    }
    if (step.is_left_out) history.left_out.push_back(number);
    ++number;
  }
  return history;
}

RankReport::Sharing sharing_of(const TrainingRecord& record) {
  RankReport::Sharing sharing;
  for (std::size_t number = 0; const StepRecord& step : record.steps) {
    for (const auto& [owner, start, end] : step.took)
      sharing.took.push_back(
          {number, owner, reported_milliseconds(start), reported_milliseconds(end - start)});
    if (step.was_revoked) sharing.revoked.push_back(number);
    if (step.was_down) sharing.back_ms = reported_milliseconds(step.end);
    ++number;
  }
  return sharing;
}

std::optional<std::string> violation_in(const JobOutcome& outcome, const Records& records) {
  for (const TrainingRecord* record : records) {
    if (record->first_error) return record->first_error;
    if (record->digest != records.front()->digest) return "the ranks differ over who contributed";
  }
  return outcome.violation;
}

// Why the job did not finish, if it did not.
std::optional<std::string> failure_of(const ScenarioJob& job, const JobOutcome& outcome) {
  RankSet crashed;
  std::optional<std::string> failure;
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    const RankOutcome& own = outcome.ranks[rank];
    if (!own.record && !own.failure) crashed.insert(Rank{rank});
    if (own.failure && !failure) failure = fmt::format("rank {}: {}", rank, *own.failure);
  }
  const std::size_t left = job.workers() - crashed.size();
  if (left == 0) return "every rank crashed";
  if (!failure || crashed.empty()) return failure;
  const MitigationSettings& mitigation = job.config.mitigation;
  const std::size_t quorum = mitigation.quorum_of(job.workers());
  if (job.collective != Collective::in_switch) {
    return fmt::format("it can never end, as {} crashed and a {} needs every rank",
                       to_string(crashed), word_for(job.collective, collective_words));
  }
  if (mitigation.policy == PolicyKind::wait) {
    return fmt::format(
        "it can never end, as {} crashed and `wait` waits for every rank; use `share`, "
        "`timer` or `adaptive`",
        to_string(crashed));
  }
  if (left < quorum) {
    return fmt::format(
        "it can never end, as {} crashed and the rest are short of the `quorum` of {}",
        to_string(crashed), quorum);
  }
  return fmt::format("after {} crashed, {}", to_string(crashed), *failure);
}

RankReport rank_report(const ScenarioJob& job, Rank rank, const RankOutcome& own) {
  RankReport report{.rank = rank, .crashed = !own.record && !own.failure, .resends = own.resends};
  if (own.record) {
    report.iteration_ms = TimeSummary::of(own.record->step_milliseconds());
    report.history = history_of(*own.record);
    if (job.shares_work()) report.sharing = sharing_of(*own.record);
  }
  if (report.crashed || (report.sharing && report.sharing->back_ms))
    report.crash_ms = reported_milliseconds_of(job.workload.schedule.crash_of(rank));
  return report;
}

// It goes by the time from a rank's last result, so that a slow link is not taken for a late start.
void count_late_starts(const JobOutcome& outcome, Duration timeout,
                       std::vector<RankReport>& ranks) {
  for (std::size_t step = 0;; ++step) {
    std::vector<std::pair<Duration, std::size_t>> computed;
    bool has_step = false;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      const auto& record = outcome.ranks[rank].record;
      if (!record || step >= record->steps.size()) continue;
      has_step = true;
      const Duration began = step == 0 ? Duration{} : record->steps[step - 1].end;
      const StepRecord& own = record->steps[step];
      if (!own.sat_out) computed.emplace_back(own.compute_end - began, rank);
    }
    if (!has_step) return;
    std::ranges::sort(computed);
    for (const auto& [time, rank] : computed) {
      if (time - computed[(computed.size() - 1) / 2].first > timeout) ++ranks[rank].late_starts;
    }
  }
}

std::vector<std::string> relay_names(const Topology& topology, const planning::Tree& tree) {
  std::vector<std::string> names;
  names.reserve(tree.relays.size());
  for (const auto& [node, parent] : tree.relays) names.push_back(topology.name(node));
  return names;
}

void warn_of_shut_out(const ScenarioJob& job, const std::vector<RankReport>& ranks,
                      std::vector<std::string>& warnings) {
  RankSet shut_out;
  for (const RankReport& each : ranks) {
    if (!each.crashed && each.contribution < nearly_shut_out) shut_out.insert(each.rank);
  }
  if (shut_out.empty()) return;
  warnings.push_back(fmt::format(
      "job {}: {} nearly shut out, with under {:.0f}% of gradients kept, so the model hardly sees "
      "that data; raise `timeout` or `quorum`",
      job.id().value(), to_string(shut_out) + (shut_out.size() == 1 ? " is" : " are"),
      100 * nearly_shut_out));
}

void warn_of_late_crashes(const ScenarioJob& job, const JobOutcome& outcome,
                          std::vector<std::string>& warnings) {
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    const std::vector<Crash> crashes = job.workload.schedule.crashes_of(Rank{rank});
    if (crashes.empty()) continue;
    const auto& record = outcome.ranks[rank].record;
    const bool is_due_back =
        job.shares_work() &&
        std::ranges::all_of(crashes, [](const Crash& each) { return each.back.has_value(); });
    if (record && record->steps.back().end <= crashes.front().at) {
      warnings.push_back(fmt::format("job {}: rank {} had finished before the time of its crash",
                                     job.id().value(), rank));
    } else if (!record && is_due_back) {
      warnings.push_back(
          fmt::format("job {}: the others had finished before rank {} could join them again, which "
                      "takes a second after `back`",
                      job.id().value(), rank));
    }
  }
}

// Returns the policy's fault, if it had one.
std::optional<std::string> add_switch_side(const Scenario& scenario, const ScenarioJob& job,
                                           const JobRoles& roles, const ScenarioOutcome& outcome,
                                           JobReport& report, std::vector<std::string>& warnings) {
  const Topology& topology = scenario.topology();
  const auto& rooted_there = outcome.switches.at(roles.root()).programs.get<AggregateReport>().jobs;
  const RootReport& at_root = *std::ranges::find(rooted_there, report.id, &RootReport::id);
  const std::size_t used = outcome.jobs.at(report.id).window;
  report.window = used != 0 ? used : roles.window;
  report.root = topology.name(roles.root());
  report.partials = relay_names(topology, roles.up);
  report.copiers = relay_names(topology, roles.down);
  report.congestion = job.config.job.congestion;
  report.gap_ns = pacing_gap(scenario, job, roles);
  const RankOutcome& first = outcome.jobs.at(report.id).ranks.front();
  if (first.result_bytes && first.congestion_window) {
    report.result_bytes = SeriesReport::of(*first.result_bytes, outcome.origin);
    report.window_bytes = SeriesReport::of(*first.congestion_window, outcome.origin);
  }
  const auto slow_links = slow_links_of(scenario, job, roles, outcome);
  report.degraded_blocks = at_root.degraded_blocks;
  report.timeout_ms = at_root.timeout_ms;
  report.quorum = at_root.quorum;
  report.detection_ms = at_root.detection_ms;
  report.spread_ms = at_root.spread_ms;
  report.stragglers = at_root.stragglers;
  report.sharing = at_root.sharing;
  report.policy_measures = at_root.policy_measures;
  for (RankReport& each : report.ranks) {
    each.straggled_calls = at_root.ranks.at(each.rank.value()).straggled_calls;
    each.work = at_root.ranks.at(each.rank.value()).work;
    each.slow_link = slow_links.at(each.rank.value());
  }
  if (report.window < roles.window) {
    warnings.push_back(fmt::format(
        "job {}: the workers' socket buffers hold a window of {}, not {}; raise net.core.rmem_max",
        report.id.value(), report.window, roles.window));
  }
  return at_root.policy_fault;
}

}  // namespace

JobReport JobReport::of(const Scenario& scenario, const ScenarioJob& job, const Roles& roles,
                        const ScenarioOutcome& outcome, std::vector<std::string>& warnings) {
  const Topology& topology = scenario.topology();
  const JobOutcome& own = outcome.jobs.at(job.id());
  JobReport report{.id = job.id(),
                   .workers = job.workers(),
                   .collective = job.collective,
                   .policy = job.config.policy_name(),
                   .bytes = job.size().bytes,
                   .payload = outcome.is_live ? PayloadKind::values : job.payload,
                   .iterations = job.workload.steps,
                   .buckets = job.workload.buckets.size(),
                   .micro_batches = job.workload.schedule.micro_batches,
                   .block = job.block(),
                   .normal_step_ms = reported_milliseconds(job.normal_step),
                   .quorum = job.workers()};
  Records records;
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    RankReport& each = report.ranks.emplace_back(rank_report(job, Rank{rank}, own.ranks[rank]));
    each.host = topology.name(job.hosts[rank]);
    if (const auto& record = own.ranks[rank].record) records.push_back(&*record);
  }

  count_late_starts(own, job.config.mitigation.timeout, report.ranks);

  std::optional<std::string> policy_fault;
  if (job.collective == Collective::in_switch)
    policy_fault = add_switch_side(scenario, job, roles.at(job.id()), outcome, report, warnings);

  auto failure = failure_of(job, own);
  if (!failure) {
    const TrainingRecord& any = *records.front();  // all that finished saw the same results
    failure = violation_in(own, records);
    report.iteration_ms = TimeSummary::of(report.each_iteration_ms.emplace(step_times_of(records)));
    report.contribution = any.contribution();
    report.full_batch_ms = std::round(1000 * report.iteration_ms->mean / any.contribution()) / 1000;
    report.exposed_ms = mean_exposed_milliseconds(records);
    report.degraded_blocks = any.degraded_blocks;
    report.verified = !failure;
    for (RankReport& each : report.ranks)
      each.contribution = any.contribution_of(each.rank.value());
    warn_of_shut_out(job, report.ranks, warnings);
    warn_of_late_crashes(job, own, warnings);
  }
  if (policy_fault) failure = "its policy failed: " + *policy_fault;
  if (failure) report.error = fmt::format("job {}: {}", job.id().value(), *failure);
  return report;
}

}  // namespace triode
