#include "triode/tools/scenario/job_summary.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/report/training_report.hpp"

namespace triode {
namespace {

using Records = std::vector<const TrainingRecord*>;

constexpr double nearly_shut_out = 0.25;

// A step ends when every rank that is in its last block has the result. So a straggler that the job
// went on without does not count, and one that it waited for does.
std::vector<double> pace_of(const Records& records) {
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

Report history_of(const TrainingRecord& record) {
  Report pauses = Report::array();
  Report left_out = Report::array();
  for (std::size_t number = 0; number < record.steps.size(); ++number) {
    const StepRecord& step = record.steps[number];
    if (step.pause > Duration{}) {
      pauses.push_back({{"step", number},
                        {"start_ms", reported_milliseconds(step.pause_end - step.pause)},
                        {"ms", reported_milliseconds(step.pause)}});
    }
    if (step.is_left_out) left_out.push_back(number);
  }
  return {{"iteration_ms", time_summary(step_milliseconds(record))},
          {"iterations_sat_out", record.steps_sat_out()},
          {"pauses", std::move(pauses)},
          {"left_out", std::move(left_out)}};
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
  if (mitigation.policy == PolicyKind::wait) {
    return fmt::format(
        "it can never end, as {} crashed and `wait` waits for every rank; use `timer` "
        "or `adaptive`",
        to_string(crashed));
  }
  if (left < quorum) {
    return fmt::format(
        "it can never end, as {} crashed and the rest are short of the `quorum` of {}",
        to_string(crashed), quorum);
  }
  return fmt::format("after {} crashed, {}", to_string(crashed), *failure);
}

const Report& findings_of(const ScenarioOutcome& outcome, NodeId root, JobId id) {
  const Report& jobs = outcome.switches.at(root)->at("jobs");
  return *std::ranges::find(jobs, id.value(),
                            [](const Report& job) { return job.at("id").get<std::uint32_t>(); });
}

Report ranks_of(const Topology& topology, const ScenarioJob& job, const JobOutcome& outcome,
                const Report& findings, const TrainingRecord* witness) {
  Report ranks = Report::array();
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    const RankOutcome& own = outcome.ranks[rank];
    ranks.push_back(
        {{"rank", rank},
         {"host", topology.name(job.hosts[rank])},
         {"crashed", !own.record && !own.failure},
         {"contribution", witness != nullptr ? Report(witness->contribution_of(rank)) : Report()},
         {"straggled_calls", findings.at("ranks").at(rank).at("straggled_calls")},
         {"iteration_ms", nullptr}});
    if (own.record) ranks.back().update(history_of(*own.record));
    if (const auto crash = job.workload.schedule.crash_of(Rank{rank});
        crash && !own.record && !own.failure) {
      ranks.back()["crash_ms"] = reported_milliseconds(*crash);
    }
  }
  return ranks;
}

void warn_of_shut_out(const ScenarioJob& job, const Report& ranks,
                      std::vector<std::string>& warnings) {
  RankSet shut_out;
  for (const Report& rank : ranks) {
    if (rank.at("crashed") == false && rank.at("contribution") < nearly_shut_out) {
      shut_out.insert(Rank{rank.at("rank").get<std::size_t>()});
    }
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
    if (!outcome.ranks[rank].record || !job.workload.schedule.crash_of(Rank{rank})) continue;
    warnings.push_back(fmt::format("job {}: rank {} had finished before the time of its crash",
                                   job.id().value(), rank));
  }
}

}  // namespace

Report job_summary(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles,
                   const ScenarioOutcome& outcome, std::vector<std::string>& warnings) {
  const Topology& topology = scenario.topology();
  const JobOutcome& own = outcome.jobs.at(job.id());
  const Report& findings = findings_of(outcome, roles.root(), job.id());
  Records records;
  for (const RankOutcome& rank : own.ranks) {
    if (rank.record) records.push_back(&*rank.record);
  }
  const auto relays_of = [&](const planning::Tree& tree) {
    Report names = Report::array();
    for (const auto& [node, parent] : tree.relays) names.push_back(topology.name(node));
    return names;
  };

  Report summary{{"id", job.id().value()},
                 {"workers", job.workers()},
                 {"policy", job.config.policy_name()},
                 {"bytes", job.size().bytes},
                 {"payload", word_for(outcome.is_live ? Cargo::values : job.cargo, cargo_words)},
                 {"iterations", job.workload.steps},
                 {"block", job.block()},
                 {"window", own.window != 0 ? own.window : roles.window},
                 {"root", topology.name(roles.root())},
                 {"partials", relays_of(roles.up)},
                 {"copiers", relays_of(roles.down)},
                 {"gap_ns", roles.gap.count()},
                 {"normal_step_ms", reported_milliseconds(job.normal_step)},
                 {"iteration_ms", nullptr},
                 {"contribution", nullptr},
                 {"degraded_blocks", findings.at("degraded_blocks")},
                 {"verified", false}};
  for (const char* key : {"timeout_ms", "quorum", "detection_ms", "spread_ms", "stragglers"}) {
    summary[key] = findings.at(key);
  }

  auto error = failure_of(job, own);
  const TrainingRecord* witness = error ? nullptr : records.front();
  summary["ranks"] = ranks_of(topology, job, own, findings, witness);
  if (witness != nullptr) {
    error = violation_in(own, records);
    const std::vector<double> times = pace_of(records);
    summary.update({{"iteration_ms", time_summary(times)},
                    {"contribution", witness->contribution()},
                    {"degraded_blocks", witness->degraded_blocks},
                    {"verified", !error},
                    {"each_iteration_ms", times}});
    warn_of_shut_out(job, summary.at("ranks"), warnings);
    warn_of_late_crashes(job, own, warnings);
  }
  if (findings.contains("policy_fault")) {
    error = fmt::format("its policy failed: {}", findings.at("policy_fault").get<std::string>());
  }
  if (error) summary["error"] = fmt::format("job {}: {}", job.id().value(), *error);
  if (own.window != 0 && own.window < roles.window) {
    warnings.push_back(fmt::format(
        "job {}: the workers' socket buffers hold a window of {}, not {}; raise net.core.rmem_max",
        job.id().value(), own.window, roles.window));
  }
  return summary;
}

}  // namespace triode
