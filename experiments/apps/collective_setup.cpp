#include "triode/experiments/apps/collective_setup.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

// The ranks of all jobs have ports of their own, as several may share a host.
std::uint16_t port_of_rank(const Scenario& scenario, const ScenarioJob& job, std::size_t rank) {
  constexpr std::size_t first_port = 32'000;
  std::size_t earlier = 0;
  for (const ScenarioJob& each : scenario.host_jobs) {
    const auto end =
        &each == &job ? each.hosts.begin() + static_cast<std::ptrdiff_t>(rank) : each.hosts.end();
    earlier += static_cast<std::size_t>(std::count(each.hosts.begin(), end, job.hosts[rank]));
    if (&each == &job) break;
  }
  return static_cast<std::uint16_t>(first_port + earlier);
}

}  // namespace

std::vector<Rank> ring_of(const ScenarioJob& job, const Topology& topology) {
  std::vector<Rank> ring;
  while (ring.size() < job.workers()) ring.emplace_back(ring.size());
  std::ranges::sort(ring, {}, [&](Rank rank) {
    return std::pair{topology.link_ends(job.hosts[rank.value()]).front().peer, rank};
  });
  return ring;
}

HostCollective::Setup host_collective_for(const Scenario& scenario, const WorkerTask& task) {
  const ScenarioJob& job = task.job;
  const Topology& topology = scenario.topology();
  const LinkSettings& link =
      topology.cables()[topology.link_ends(job.hosts[task.rank.value()]).front().cable];
  const BitRate rate = link.rate.value_or(BitRate{1});
  const PathBounds path = PathBounds::of(scenario, job, job.hosts);
  const auto packet = std::chrono::ceil<Duration>(job.time_of_packet(rate));
  // A real host's timers are coarser than a few packets.
  const Duration backlog = std::max<Duration>(4 * packet, task.simulated ? 0ms : 2ms);
  const Duration round_trip =
      (2 * path.delay) + (2 * backlog) +
      std::chrono::ceil<Duration>((path.hops + (2 * ReliableStreams::burst)) *
                                  job.time_of_packet(path.slowest));
  // Twice what keeps its link busy, as acknowledgments wait behind other traffic.
  const auto enough = static_cast<std::size_t>(2 * ((2 * path.delay) + (2 * backlog)) / packet) +
                      (2 * (path.hops + (4 * ReliableStreams::burst)));

  HostCollective::Setup setup{.kind = job.collective,
                              .streams = {.rank = task.rank,
                                          .has_values = task.has_values(),
                                          .max_window = enough,
                                          .link_rate = rate,
                                          .max_backlog = backlog,
                                          .round_trip = round_trip},
                              .ring = ring_of(job, topology),
                              .block = job.block(),
                              .deadline = job.deadline};
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    setup.streams.peers.push_back(
        {topology.address(job.hosts[rank]).ip, port_of_rank(scenario, job, rank)});
  }
  return setup;
}

}  // namespace triode
