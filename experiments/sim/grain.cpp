#include "triode/experiments/sim/grain.hpp"

#include "triode/experiments/scenario/limits.hpp"
#include "triode/node/programs/aggregate.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

// The share of a step by which the longer frames may lengthen it.
constexpr double tolerance = 0.005;
constexpr std::size_t min_coarse_window = 16;
constexpr std::size_t frames_per_hop = 8;  // a window of so many keeps a path busy, both ways
constexpr std::size_t min_frames_in_queue = 32;
// A worker takes a silence of 2.5 ms for a sign of loss.
constexpr Duration max_added_latency = 2200us;

double as_real(std::size_t count) { return static_cast<double>(count); }

std::optional<std::string> obstacle_in(const Scenario& scenario) {
  if (!scenario.apps.empty() || scenario.has_user_program())
    return "a program or an app of your own";
  if (!scenario.computing.flows.empty()) return "a [[request]]";
  if (!scenario.events.empty()) return "an [[event]]";
  for (const ScenarioJob& job : scenario.all_jobs()) {
    if (job.payload == PayloadKind::values) return "payload = \"values\"";
  }
  return std::nullopt;
}

// A job that has the network to itself, and pays no time-out for each window, runs alike under any
// window that keeps its links busy. So a coarse run may give it more than its share of one.
bool may_widen(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles) {
  const PolicyKind policy = job.config.mitigation.policy;
  const PathBounds path = PathBounds::of(scenario, job, std::array{roles.root()});
  const Seconds packet = job.time_of_packet(path.slowest);
  return scenario.all_jobs().size() == 1 && scenario.traffic.empty() && roles.memory.empty() &&
         (job.config.mitigation.keeps_all_gradients() || policy == PolicyKind::adaptive) &&
         as_real(roles.window) * packet >= 4 * (path.delay + (as_real(path.hops) * packet));
}

std::size_t coarse_window(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles,
                          std::size_t grain) {
  const std::size_t share = std::max<std::size_t>((roles.window + (grain / 2)) / grain, 1);
  if (!may_widen(scenario, job, roles)) return share;
  const std::size_t hops = PathBounds::of(scenario, job, std::array{roles.root()}).hops;
  return std::max(share,
                  std::min(std::max(min_coarse_window, frames_per_hop * hops), roles.window));
}

// As long on the wire, with its headers, as a K-th of the original.
std::size_t coarse_length(std::size_t length, const ScenarioJob& job, std::size_t grain) {
  const std::size_t frame = job.wire_size().bytes;
  const std::size_t overhead = frame - (job.block() * bytes_per_value);
  const std::size_t wire =
      ((length * bytes_per_value) + (blocks_in(length, job.block()) * overhead)) / grain;
  const std::size_t rest = std::max(wire % frame, overhead) - overhead;
  return std::max<std::size_t>((wire / frame * job.block()) + (rest / bytes_per_value), 1);
}

BitRate slowest_of(const Scenario& scenario, const PathBounds& path) {
  BitRate slowest = path.slowest;
  for (const NodeId node : scenario.topology().nodes())
    slowest = std::min(slowest, scenario.topology().node(node).aggregation.rate.value_or(slowest));
  return slowest;
}

// Where flows meet, a frame also waits for those of others.
double contention_in(const Scenario& scenario) {
  const std::size_t flows = scenario.all_jobs().size() + scenario.traffic.size();
  return as_real(flows) * (scenario.topology().switches().size() > 1 ? 1.5 : 1);
}

bool suits_switch_job(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles,
                      std::size_t grain) {
  const PathBounds path = PathBounds::of(scenario, job, std::array{roles.root()});
  const Seconds packet = job.time_of_packet(slowest_of(scenario, path));
  const Seconds spacing = std::max<Seconds>(packet, pacing_gap(scenario, job, roles));
  const Seconds crossing = (2 * as_real(path.hops) * contention_in(scenario) * packet) + spacing;
  const Seconds added = as_real(grain - 1) * crossing;
  const std::size_t window = coarse_window(scenario, job, roles, grain);
  const bool fills_window = job.blocks() > roles.window;
  if (fills_window && (window < min_coarse_window ||
                       (roles.window % grain != 0 && !may_widen(scenario, job, roles)))) {
    return false;
  }
  // The added latency counts once in a step, unless each window waits for the one before.
  const PolicyKind policy = job.config.mitigation.policy;
  const bool waits_by_window =
      policy == PolicyKind::timer || policy == PolicyKind::user ||
      as_real(window * grain) * spacing < 2 * ((2 * path.delay) + (as_real(grain) * crossing));
  const double rounds =
      waits_by_window ? std::ceil(as_real(job.blocks()) / as_real(roles.window)) : 1;
  const bool leaves_out = !job.config.mitigation.keeps_all_gradients();
  // Marks go by a queue of a few frames, and the window that they leave decides what ages.
  const bool has_company = scenario.all_jobs().size() > 1 || !scenario.traffic.empty();
  if (leaves_out && has_company && job.config.job.congestion != CongestionControl::none)
    return false;
  return rounds * added <= tolerance * job.normal_step && added <= max_added_latency &&
         job.blocks() >= grain * job.workload.buckets.size() * 2 &&
         (!leaves_out ||
          (4 * added <= job.config.mitigation.timeout && job.blocks() >= 64 * grain));
}

bool suits_host_job(const Scenario& scenario, const ScenarioJob& job, std::size_t grain) {
  // Its window does not shrink with the grain, so it would take too much of a link that it shares.
  if (scenario.all_jobs().size() > 1 || !scenario.traffic.empty()) return false;
  const PathBounds path = PathBounds::of(scenario, job, job.hosts);
  const Seconds frame = as_real(grain) * job.time_of_packet(path.slowest);
  const double frames_in_shard =
      as_real(job.blocks()) / as_real(job.workload.buckets.size() * job.workers() * grain);
  const double frames_added = as_real(path.hops + ReliableStreams::burst) * contention_in(scenario);
  // With shorter shards, each of a ring's stages would wait for the one before.
  return frames_in_shard >= as_real(ReliableStreams::burst + path.hops) &&
         frames_added * frame <= tolerance * job.normal_step;
}

bool suits_links(const Scenario& scenario, std::size_t grain) {
  const std::size_t frame = size_on_the_wire(EthernetView::untagged_size + scenario.mtu);
  const bool is_alone =
      scenario.host_jobs.empty() && scenario.jobs.size() == 1 && scenario.traffic.empty();
  // What is lost or delayed would be K packets at once, and a K-th as often.
  return std::ranges::all_of(scenario.topology().cables(), [&](const LinkSettings& link) {
    return link.loss == 0 && link.jitter == 0s &&
           link.rate.value_or(rate_range.max).bits_per_second >=
               grain * rate_range.min.bits_per_second &&
           (is_alone || link.queue.bytes >= grain * min_frames_in_queue * frame);
  });
}

std::size_t largest_safe_grain(const Scenario& scenario, const Roles& roles) {
  const auto is_safe = [&](std::size_t grain) {
    return suits_links(scenario, grain) &&
           std::ranges::all_of(scenario.all_jobs(), [&](const ScenarioJob& job) {
             return job.collective == Collective::in_switch
                        ? suits_switch_job(scenario, job, roles.at(job.id()), grain)
                        : suits_host_job(scenario, job, grain);
           });
  };
  std::size_t grain = 1;
  while (!scenario.all_jobs().empty() && 2 * grain <= max_grain && is_safe(2 * grain)) grain *= 2;
  return grain;
}

// Queues grow with a window that was widened.
Topology coarse_topology(Topology topology, std::size_t grain, double widening, std::size_t mtu) {
  const auto divide = [&](std::optional<BitRate>& rate) {
    if (rate) rate = std::max(BitRate{rate->bits_per_second / grain}, rate_range.min);
  };
  const ByteSize frame{size_on_the_wire(EthernetView::untagged_size + mtu)};
  for (std::size_t index = 0; index < topology.cables().size(); ++index) {
    LinkSettings& link = topology.cable(index);
    divide(link.rate);
    const auto queue =
        static_cast<std::uint64_t>(widening * as_real(link.queue.bytes) / as_real(grain));
    link.queue = std::clamp(ByteSize{queue}, frame, max_queue);
    if (link.ecn_threshold && link.ecn_threshold != EcnMarker::never)
      link.ecn_threshold->bytes /= grain;
  }
  for (const NodeId id : topology.nodes()) {
    divide(topology.node(id).aggregation.rate);
    // The roles have shared it out already, and rounding must not overbook it.
    topology.node(id).memory.reset();
  }
  return topology;
}

void multiply(std::optional<SeriesRecord>& series, std::size_t grain) {
  if (!series) return;
  for (std::uint64_t& value : series->values) value *= grain;
}

void multiply(std::optional<LinkReport>& link, std::size_t grain) {
  if (!link) return;
  multiply(link->queue_bytes, grain);
  if (auto& all = link->totals) {
    for (std::uint64_t* count : {&all->frames, &all->bytes, &all->lost, &all->queue_drops,
                                 &all->marks, &all->peak_queue_bytes})
      *count *= grain;
  }
}

}  // namespace

CoarseScenario CoarseScenario::at(std::size_t grain, const Scenario& scenario, const Roles& roles) {
  CoarseScenario coarse{grain, scenario, roles};
  if (grain == 1) return coarse;
  // The window of a ring or a parameter server is the same number of frames at any grain.
  double widening = scenario.jobs.empty() && scenario.traffic.empty() ? as_real(grain) : 1;
  for (ScenarioJob& job : coarse.scenario.jobs) {
    const JobRoles& fine = roles.at(job.id());
    JobRoles& own = coarse.roles.at(job.id());
    own.window = coarse_window(scenario, job, fine, grain);
    own.gap = std::min(fine.gap * static_cast<Duration::rep>(grain), gap_range.max);
    const double ratio = as_real(own.window) / as_real(fine.window);
    widening = std::max(widening, ratio * as_real(grain));
    const ValueType values = job.config.job.values;
    for (auto& [node, memory] : own.memory) {
      const std::uint64_t min = node == own.root()
                                    ? own.window * root_slot_size(job.block(), values).bytes
                                    : partial_slot_size(job.block(), values).bytes;
      memory.bytes = std::max(memory.bytes / grain, min);
    }
    job.early_results.bytes /= grain;
    for (Bucket& bucket : job.workload.buckets)
      bucket.length = coarse_length(bucket.length, job, grain);
  }
  for (ScenarioJob& job : coarse.scenario.host_jobs) {
    for (Bucket& bucket : job.workload.buckets)
      bucket.length = job.workers() * coarse_length(bucket.length / job.workers(), job, grain);
  }
  for (Traffic& traffic : coarse.scenario.traffic) traffic.rate.bits_per_second /= grain;
  coarse.scenario.network =
      Network{coarse_topology(scenario.topology(), grain, widening, scenario.mtu)};
  return coarse;
}

CoarseScenario CoarseScenario::of(const Scenario& scenario, const Roles& roles,
                                  std::optional<std::string> needs_packets) {
  if (!needs_packets) needs_packets = obstacle_in(scenario);
  if (needs_packets && scenario.grain > 1U)
    scenario.source.fail("grain", fmt::format("{} needs a grain of 1", *needs_packets));
  const std::size_t safe = needs_packets ? 1 : largest_safe_grain(scenario, roles);
  CoarseScenario coarse = at(scenario.grain.value_or(safe), scenario, roles);
  coarse.safe_grain = safe;
  return coarse;
}

void CoarseScenario::restore_counts(ScenarioOutcome& outcome) const {
  outcome.grain = grain;
  const auto restore = [&](auto&... counts) { ((counts *= grain), ...); };
  for (auto& [id, job] : outcome.jobs) {
    for (RankOutcome& rank : job.ranks) {
      if (rank.record) restore(rank.record->degraded_blocks);
      multiply(rank.result_bytes, grain);
      multiply(rank.congestion_window, grain);
      restore(rank.resends);
    }
  }
  for (auto& [sent, received] : outcome.traffic) restore(sent, received);
  for (auto& [node, own] : outcome.switches) {
    restore(own.frames_in, own.forwarded, own.consumed);
    for (auto& [reason, count] : own.dropped) restore(count);
    for (PortReport& port : own.ports) {
      multiply(port.link_in, grain);
      multiply(port.link_out, grain);
    }
    multiply(own.aggregation_queue, grain);
    auto& jobs = own.programs.get<AggregateReport>();
    for (RootReport& root : jobs.jobs) restore(root.degraded_blocks);
    for (CopierReport& copier : jobs.copiers) restore(copier.results);
    for (PartialReport& each : jobs.partials)
      restore(each.slots, each.summed, each.passed, each.parts, each.flushed, each.discarded,
              each.results);
  }
}

std::chrono::seconds CoarseScenario::cost() const {
  constexpr double frames_a_second = 1.5e6;
  double frames = 0;
  Seconds longest = scenario.duration.value_or(0s);
  for (const ScenarioJob& job : scenario.all_jobs()) {
    const double crossings = job.collective == Collective::in_switch ? 2 : 4;
    frames += crossings * as_real(job.workers() * job.blocks()) * job.workload.steps;
    longest = std::max(longest, Seconds{job.normal_step} * job.workload.steps);
  }
  for (const Traffic& flow : scenario.traffic)
    frames += longest.count() * as_real(flow.rate.bits_per_second) / as_real(8 * flow.packet);
  return std::chrono::seconds{std::llround(frames / frames_a_second)};
}

std::optional<std::string> CoarseScenario::advice() const {
  const std::chrono::seconds total_cost = cost();
  if (total_cost < 30s) return std::nullopt;
  const std::string time = total_cost < 2min ? fmt::format("{} seconds", total_cost.count())
                                             : fmt::format("{} minutes", total_cost / 1min);
  return fmt::format(
      "this may take some {} of processor time; {}", time,
      safe_grain > grain
          ? fmt::format("with grain = \"auto\", it would simulate a frame for each {} packets",
                        safe_grain)
          : "a larger `grain` would be quicker, but no larger one is safe for this scenario");
}

}  // namespace triode
