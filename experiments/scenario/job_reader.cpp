#include "triode/experiments/scenario/job_reader.hpp"

#include "triode/aggregation/wire/tickets.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/scenario/placement.hpp"
#include "triode/experiments/scenario/straggler_reader.hpp"
#include "triode/experiments/scenario/topology_reader.hpp"
#include "triode/experiments/scenario/workload_reader.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t default_block = 1024;
constexpr std::size_t default_iterations = 100;
constexpr ByteSize max_small_tensor = mebibytes(4);
// A pause of this many steps still finds every result waiting.
constexpr std::uint64_t steps_of_early_results = 64;

void read_block(const Settings& table, JobSettings& job, std::optional<std::size_t> mtu) {
  const std::size_t fits = mtu ? max_block(*mtu) : max_full_block;
  if (job.block > fits) {
    table.fail("block", fmt::format("the topology's `mtu` allows at most {} values", fits));
  }
  job.block = job.block.value_or(std::min(default_block, fits));
}

Duration parse_jitter(std::string_view text, Duration compute) {
  const Duration jitter = text.ends_with('%')
                              ? std::chrono::round<Duration>(parse_share(text) * compute)
                              : parse_duration(text);
  if (jitter > compute) throw InputError{"give no more than the time of `compute`"};
  return jitter;
}

BitRate slowest_link_of(const ScenarioJob& job, const Topology& topology) {
  BitRate slowest{std::numeric_limits<std::uint64_t>::max()};
  for (const NodeId host : job.hosts) {
    const LinkSettings& link = topology.cables()[topology.link_ends(host).front().cable];
    slowest = std::min(slowest, link.rate.value_or(slowest));
  }
  return slowest;
}

void read_workload(const Settings& table, Scenario& scenario, ScenarioJob& job) {
  const Range<std::size_t> steps{1, max_iterations};
  Workload& workload = job.workload = read_step(table, job.id(), scenario.warnings);
  workload.steps = static_cast<std::uint32_t>(
      table.count("iterations", steps)
          .value_or(scenario.source.count("iterations", steps).value_or(default_iterations)));

  Schedule& schedule = workload.schedule;
  schedule.seed = scenario.seed;
  schedule.job = job.id();
  schedule.workers = job.workers();
  schedule.jitter =
      table
          .parsed("jitter",
                  [&](std::string_view text) { return parse_jitter(text, schedule.compute); })
          .value_or(0s);
  const Seconds transfer = job.time_to_send(slowest_link_of(job, scenario.topology()));
  if (transfer > 1h) table.fail("size", "this takes over an hour to send; raise the links' `rate`");
  job.normal_step = schedule.compute + std::chrono::round<Duration>(transfer);
  read_stragglers(table, job, scenario.warnings);
  if (schedule.trace && schedule.trace->micro_batches() > 1) {
    if (table.has("micro_batches") && schedule.micro_batches != schedule.trace->micro_batches()) {
      table.fail("micro_batches", fmt::format("the job's trace has {}; remove this key",
                                              schedule.trace->micro_batches()));
    }
    schedule.micro_batches = schedule.trace->micro_batches();
  }
  if (schedule.trace && schedule.trace->steps() < workload.steps) {
    scenario.warnings.push_back(
        fmt::format("job {}: its trace has only {} steps, so it starts again", job.id().value(),
                    schedule.trace->steps()));
  }
}

void read_roles(const Settings& table, const Scenario& scenario, ScenarioJob& job) {
  const Topology& topology = scenario.topology();
  const auto aggregator = [&](std::string_view name) {
    const NodeId id = topology.named(name);
    if (!topology.node(id).aggregates) throw InputError{fmt::format("'{}' only forwards", name)};
    if (!topology.node(id).is_switch && id != job.server) {
      throw InputError{fmt::format("'{}' is a host, and not the job's `server`", name)};
    }
    if (!scenario.network.hops(job.hosts.front(), id)) {
      throw InputError{fmt::format("the workers have no way to '{}'; add a [[link]]", name)};
    }
    return id;
  };
  job.server = read_host(table, "server", topology);
  job.server = table.parsed("server", aggregator);
  job.root = table.parsed("root", aggregator);
  job.hold = table.duration("hold", hold_range);
  if (!table.has("partials")) return;
  const auto& partials = job.partials.emplace(table.parsed_list("partials", aggregator));
  if (job.server && std::ranges::count(partials, *job.server) > 0) {
    table.fail("partials", "a server can only be the root");
  }
}

// They are no error, so that one file can serve a sweep over collectives.
void set_aside_switch_keys(const Settings& table, Scenario& scenario, ScenarioJob& job) {
  MitigationSettings& mitigation = job.config.mitigation;
  if (mitigation.policy != PolicyKind::wait) {
    scenario.warnings.push_back(
        fmt::format("job {}: a {} waits for every rank, so the job's `policy` is idle",
                    job.id().value(), word_for(job.collective, collective_words)));
  }
  mitigation.policy = PolicyKind::wait;
  job.config.job.micro_batches = 0;
  job.config.source = table.with(std::array<std::string, 1>{"policy=wait"});
  // A switch's window counts blocks that wait for other workers, and would only overfill queues
  // here.
  job.config.job.window.reset();
  job.server = job.root = std::nullopt;
}

void fit_to_sharing(const Settings& table, Scenario& scenario, ScenarioJob& job) {
  const Schedule& schedule = job.workload.schedule;
  if (job.shares_work()) {
    if (schedule.micro_batches > max_micro_batches) {
      table.fail("policy",
                 fmt::format("`share` takes at most {} micro-batches, and the trace has {}",
                             max_micro_batches, schedule.micro_batches));
    }
    job.config.job.micro_batches = schedule.micro_batches;
    job.workload.buckets = {{job.workload.length()}};
    return;
  }
  const auto comes_back = [](const Straggling& pattern) {
    return std::holds_alternative<Crash>(pattern) && std::get<Crash>(pattern).back;
  };
  if (std::ranges::any_of(schedule.patterns, comes_back)) {
    scenario.warnings.push_back(fmt::format(
        "job {}: only under `share` can a rank come back, so `back` is idle", job.id().value()));
  }
}

// Only lengths can be simulated coarsely.
PayloadKind read_payload(const Settings& table, const Scenario& scenario, const ScenarioJob& job) {
  const bool is_small = job.size() <= max_small_tensor && scenario.grain == 1U;
  return table.choice("payload", payload_words)
      .value_or(is_small ? PayloadKind::values : PayloadKind::lengths);
}

ScenarioJob read_job(const Settings& table, Scenario& scenario, std::vector<NodeId> hosts,
                     std::optional<std::size_t> mtu) {
  ScenarioJob job{.config = JobConfig::read_shared_keys(table, hosts.size()),
                  .hosts = std::move(hosts)};
  job.collective = table.choice("collective", collective_words).value_or(Collective::in_switch);
  read_block(table, job.config.job, mtu);
  read_roles(table, scenario, job);
  if (job.collective != Collective::in_switch) set_aside_switch_keys(table, scenario, job);
  read_workload(table, scenario, job);
  fit_to_sharing(table, scenario, job);
  job.payload = read_payload(table, scenario, job);
  job.start = table.duration("start", {0s, max_run}).value_or(0s);
  job.early_results =
      table.size("early_results", {ByteSize{0}, mebibytes(1U << 24U)})
          .value_or(std::max(mebibytes(1024), ByteSize{steps_of_early_results * job.size().bytes}));
  job.config.mitigation.try_out(job.workers());
  for (std::string& warning : job.config.warnings())
    scenario.warnings.push_back(std::move(warning));
  return job;
}

// Far more than a step can take, even if every tensor of every job crossed the slowest link, and
// every window waited for a time-out. So only a step that can never end meets it.
Duration ample_deadline(const ScenarioJob& job, const Scenario& scenario) {
  BitRate slowest{std::numeric_limits<std::uint64_t>::max()};
  Duration longest_delay{};
  std::vector<LinkSettings> links = scenario.topology().cables();
  Duration last_link_change{};
  for (const ScenarioEvent& event : scenario.events) {
    if (!event.change) continue;
    links.push_back(event.change->link);
    last_link_change = event.at;
  }
  for (const LinkSettings& link : links) {
    slowest = std::min(slowest, link.rate.value_or(slowest));
    longest_delay = std::max(longest_delay, link.delay + link.jitter);
  }
  std::size_t min_window = 16;
  for (std::size_t index = 0; index < scenario.topology().size(); ++index) {
    const Node& node = scenario.topology().node(NodeId{index});
    slowest = std::min(slowest, node.aggregation.rate.value_or(slowest));
    if (node.memory) min_window = 1;
  }
  Seconds step = job.workload.schedule.longest_work();
  for (const ScenarioJob& each : scenario.all_jobs()) {
    step += each.time_to_send(slowest, static_cast<double>(each.workers()));
  }
  const auto blocks = static_cast<double>(job.blocks());
  const double windows =
      1 + (blocks / static_cast<double>(job.config.job.window.value_or(min_window)));
  step += windows * 2 * (job.config.mitigation.timeout + (8 * longest_delay));
  step += blocks * job.config.job.gap;
  // A link may be down until then.
  return 30s + std::chrono::ceil<std::chrono::seconds>(
                   std::min<Seconds>((2 * step) + last_link_change, max_run));
}

}  // namespace

std::size_t hosts_wanted_by_jobs(const Settings& file) {
  std::size_t hosts = 0;
  for (const Settings& table : file.tables("job")) {
    table.allow_only({"id",      "workers",       "placement",  "model",         "size",
                      "compute", "jitter",        "iterations", "start",         "payload",
                      "values",  "block",         "window",     "gap",           "congestion",
                      "memory",  "port",          "policy",     "options",       "timeout",
                      "quorum",  "timer_threads", "deadline",   "early_results", "server",
                      "root",    "partials",      "hold",       "stragglers",    "collective",
                      "buckets", "micro_batches", "update",     "workload"});
    hosts += worker_count(table) + (table.has("server") ? 1 : 0);
  }
  return hosts;
}

void read_jobs(Scenario& scenario, std::optional<std::size_t> mtu) {
  const std::vector<Settings> tables = scenario.source.tables("job");
  std::vector<std::vector<NodeId>> hosts = place_workers(tables, scenario.network, scenario.seed);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    // Jobs with no id count from 1.
    const std::array numbered{fmt::format("id={}", i + 1)};
    const Settings table = tables[i].has("id") ? tables[i] : tables[i].with(numbered);
    ScenarioJob job = read_job(table, scenario, std::move(hosts[i]), mtu);
    job.place = i;
    if (std::ranges::count(scenario.all_jobs(), job.id(), &ScenarioJob::id) > 0) {
      tables[i].fail("id", fmt::format("an earlier job has the id {} too; give each its own",
                                       job.id().value()));
    }
    (job.collective == Collective::in_switch ? scenario.jobs : scenario.host_jobs)
        .push_back(std::move(job));
  }
}

void read_deadlines(Scenario& scenario) {
  for (auto* jobs : {&scenario.jobs, &scenario.host_jobs}) {
    for (ScenarioJob& job : *jobs) {
      job.deadline = job.config.source.duration("deadline", {1ms, max_run})
                         .value_or(ample_deadline(job, scenario));
    }
  }
}

}  // namespace triode
