#include "triode/experiments/sim/simulation.hpp"

#include <ranges>

#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/scenario/traffic_source.hpp"
#include "triode/experiments/sim/request_source.hpp"
#include "triode/experiments/sim/simulated_worker.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

class Simulation : Pinned {
 public:
  Simulation(const Scenario& scenario, const Roles& roles, const SimulationOptions& options)
      : scenario_{scenario},
        options_{options},
        fabric_{clock_, frames_, scenario, roles, options.timing},
        received_(scenario.traffic.size()) {
    for (const ScenarioJob& job : scenario.jobs) add_job(job, roles.at(job.id()));
  }

  ScenarioOutcome run() {
    // All jobs start together, so that joining is no part of any time.
    run_while([](const SimulatedWorker& each) { return !each.has_joined() && !each.has_failed(); });
    if (std::ranges::all_of(workers_, &SimulatedWorker::has_joined)) {
      clock_.run_for(settling_time());
      for (SimulatedWorker& worker : workers_) worker.begin();
      for (std::size_t flow = 0; flow < scenario_.traffic.size(); ++flow) start_traffic(flow);
      for (std::size_t flow = 0; flow < scenario_.computing.flows.size(); ++flow) {
        requesters_.emplace_back(clock_, fabric_, scenario_, flow);
      }
      run_while([](const SimulatedWorker& each) { return !each.has_ended(); });
    }
    return outcome();
  }

 private:
  void add_job(const ScenarioJob& job, const JobRoles& roles) {
    ContributorCheck& check = checks_.try_emplace(job.id(), job).first->second;
    for (std::size_t rank = 0; rank < job.workers(); ++rank) {
      workers_.emplace_back(
          SimulatedWorker::Context{clock_, fabric_.host(job.hosts[rank]), check}, job,
          WorkerSetup{.root = scenario_.topology().address(roles.root()).ip,
                      .udp_port = job.config.job.udp_port,
                      .job = job.id(),
                      .rank = Rank{rank},
                      .nonce = KeyedRng{scenario_.seed, workers_.size(), rank}.next() | 1U,
                      .mtu = scenario_.mtu,
                      .receive_buffer = mebibytes(1U << 20U),
                      .early_results = job.early_results,
                      .deadline = job.deadline});
      steps_to_do_ += job.workload.steps;
    }
  }

  // Long enough for the partials' and copiers' subscriptions to reach their roots.
  [[nodiscard]] Duration settling_time() const {
    Duration longest{};
    for (const LinkSettings& link : scenario_.topology().cables()) {
      longest = std::max(longest, link.delay);
    }
    return 10ms + (max_relays * longest);
  }

  void start_traffic(std::size_t flow) {
    const Traffic& traffic = scenario_.traffic[flow];
    const std::uint16_t port = TrafficSource::port_of(flow);
    fabric_.host(traffic.to).listen_at(port, [this, flow](auto&&...) { ++received_[flow]; });
    const SimulatedHost::Ends ends{port, scenario_.topology().address(traffic.to).ip, port};
    sources_.emplace_back(clock_, scenario_, flow,
                          [ends, &host = fabric_.host(traffic.from)](std::size_t size) {
                            host.transmit(ends, {}, Payload::length_only(size), {});
                          });
  }

  // A busy worker always has an alarm set, at least for its deadline, so time moves on.
  void run_while(bool (*is_busy)(const SimulatedWorker&)) {
    while (std::ranges::any_of(workers_, is_busy) ||
           !std::ranges::all_of(requesters_, &RequestSource::has_ended)) {
      clock_.run_until(clock_.next_alarm().value_or(clock_.now()) + 1ms);
      end_hopeless_jobs();
      if (options_.on_progress) options_.on_progress(share_done());
    }
  }

  [[nodiscard]] double share_done() const {
    std::size_t done = 0;
    for (const SimulatedWorker& worker : workers_) done += worker.steps_done();
    double share =
        workers_.empty() ? 1 : static_cast<double>(done) / static_cast<double>(steps_to_do_);
    for (const RequestSource& requester : requesters_)
      share = std::min(share, requester.share_done());
    return share;
  }

  // Stops jobs that crashes have left short of a quorum. Waiting for their deadlines would mean
  // simulating half a minute of all other traffic.
  void end_hopeless_jobs() {
    auto first = workers_.begin();
    for (const ScenarioJob& job : scenario_.jobs) {
      const std::ranges::subrange ranks{first, first + static_cast<std::ptrdiff_t>(job.workers())};
      first = ranks.end();
      const auto lost =
          static_cast<std::size_t>(std::ranges::count_if(ranks, &SimulatedWorker::is_lost));
      if (job.workers() - lost < job.min_contributors())
        std::ranges::for_each(ranks, &SimulatedWorker::give_up);
    }
  }

  ScenarioOutcome outcome() {
    ScenarioOutcome outcome;
    auto worker = workers_.begin();
    for (const ScenarioJob& job : scenario_.jobs) {
      JobOutcome& own = outcome.jobs[job.id()];
      while (own.ranks.size() < job.workers()) own.ranks.push_back((worker++)->outcome());
      own.violation = checks_.at(job.id()).violation();
    }
    for (std::size_t flow = 0; flow < sources_.size(); ++flow) {
      outcome.traffic.push_back({.sent = sources_[flow].sent(), .received = received_[flow]});
    }
    for (const RequestSource& requester : requesters_)
      outcome.requests.push_back(requester.outcome());
    outcome.requests.resize(scenario_.computing.flows.size());
    for (const photonics::EmulatedSite& site : fabric_.sites()) {
      outcome.sites.push_back({site.operations_done(), site.queue_drops()});
    }
    for (auto& [id, node] : fabric_.nodes()) {
      node.stop();
      outcome.switches[id] = SwitchReport::of(node);
    }
    return outcome;
  }

  const Scenario& scenario_;
  const SimulationOptions& options_;
  FramePool frames_;
  VirtualClock clock_;
  VirtualFabric fabric_;
  std::map<JobId, ContributorCheck> checks_;
  std::deque<SimulatedWorker> workers_;  // job by job, and rank by rank
  std::size_t steps_to_do_ = 0;
  std::deque<RequestSource> requesters_;
  std::deque<TrafficSource> sources_;
  std::vector<std::uint64_t> received_;
};

}  // namespace

ScenarioReport simulate(const Scenario& scenario, const Roles& roles,
                        const SimulationOptions& options) {
  require_fit_for_simulation(scenario, roles);
  return ScenarioReport::of(scenario, roles, Simulation{scenario, roles, options}.run());
}

}  // namespace triode
