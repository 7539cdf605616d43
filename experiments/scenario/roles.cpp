#include "triode/experiments/scenario/roles.hpp"

namespace triode {
namespace {

// On a long, fast path, more than the usual limit is needed to fill the links. The simulator's
// memory bounds it.
std::size_t largest_window_for(const Scenario& scenario) {
  constexpr std::size_t usual = 4096;
  constexpr std::size_t max_in_flight = 2'000'000;
  if (scenario.planner.largest_window) return *scenario.planner.largest_window;
  std::size_t workers = 1;
  for (const ScenarioJob& job : scenario.jobs) workers += job.workers();
  std::size_t largest = usual;
  for (const ScenarioJob& job : scenario.jobs) {
    if (job.config.job.congestion == CongestionControl::none || job.blocks() <= usual) continue;
    const PathBounds path = PathBounds::of(scenario, job, job.hosts);
    const auto in_flight = static_cast<std::size_t>(
        std::min(2 * path.delay / job.time_of_packet(path.slowest), double{max_window}));
    largest = std::max(largest, std::min({std::bit_ceil(in_flight), std::bit_ceil(job.blocks()),
                                          std::bit_floor(max_in_flight / workers)}));
  }
  return largest;
}

using Remoteness = std::pair<std::pair<std::size_t, std::size_t>, std::ptrdiff_t>;

class RackRoleChooser {
 public:
  // Each switch's memory is split into `shares` equal parts, and the job gets one.
  RackRoleChooser(const Scenario& scenario, const ScenarioJob& job, const Roles& earlier,
                  std::size_t shares)
      : scenario_{scenario},
        topology_{scenario.topology()},
        job_{job},
        earlier_{earlier},
        shares_{shares} {}

  [[nodiscard]] JobRoles choose() const {
    const NodeId root = choose_root();
    const auto tree =
        planning::Tree::along_routes(scenario_.network, job_.hosts, root, choose_partials(root));
    if (tree.levels() > max_relays) {
      job_.config.source.fail("partials", fmt::format("at most {} lie on one way", max_relays));
    }
    JobRoles roles{.up = tree,
                   .down = tree,
                   .window = job_.config.job.window.value_or(std::bit_floor(window_at(root))),
                   .gap = job_.config.job.gap};
    if (const auto room = room_at(root, true)) roles.memory[root] = *room;
    for (const auto& [node, parent] : tree.relays) {
      if (const auto room = room_at(node, false)) roles.memory[node] = *room;
    }
    return roles;
  }

  [[nodiscard]] NodeId choose_root() const {
    std::vector<NodeId> able = job_.root ? std::vector{*job_.root} : topology_.switches();
    std::erase_if(able, [&](NodeId node) { return !can_be_root(node); });
    if (!able.empty()) {
      return std::ranges::min(able, {}, [&](NodeId node) { return remoteness(node); });
    }
    if (!job_.root && job_.server && can_be_root(*job_.server)) return *job_.server;
    refuse();
  }

 private:
  [[nodiscard]] std::optional<ByteSize> room_at(NodeId node, bool as_root) const {
    std::optional<ByteSize> room = as_root ? job_.config.job.memory : std::nullopt;
    if (const auto memory = topology_.node(node).memory) {
      const ByteSize share{memory->bytes / shares_};
      room = std::min(room.value_or(share), share);
    }
    return room;
  }

  [[nodiscard]] std::uint64_t root_bytes_per_block() const {
    return root_slot_size(job_.block(), job_.config.job.values).bytes;
  }

  // The largest window for which that node has memory, up to what the job wants.
  [[nodiscard]] std::size_t window_at(NodeId node) const {
    const std::size_t wanted = job_.config.job.window.value_or(largest_window_for(scenario_));
    const auto room = room_at(node, true);
    return room ? std::min(wanted, room->bytes / root_bytes_per_block()) : wanted;
  }

  [[nodiscard]] bool can_be_root(NodeId node) const {
    return topology_.node(node).aggregates && scenario_.network.hops(job_.hosts.front(), node) &&
           window_at(node) >= job_.config.job.window.value_or(1);
  }

  // Nearest to its farthest worker, then to all of them, and then the least busy.
  [[nodiscard]] Remoteness remoteness(NodeId node) const {
    const auto is_rooted_here = [&](const auto& job) { return job.second.root() == node; };
    return {scenario_.network.hops_to_all(node, job_.hosts),
            std::ranges::count_if(earlier_, is_rooted_here)};
  }

  [[noreturn]] void refuse() const {
    const std::size_t window = job_.config.job.window.value_or(1);
    job_.config.source.fail(
        job_.root ? "root" : "window",
        fmt::format(
            "{} to be the root of job {}, whose window of {} needs {} bytes of memory; raise "
            "`switch_memory` or `memory`, lower `window`, or give the job a `server`",
            job_.root ? fmt::format("'{}' has no room", topology_.name(*job_.root))
                      : "no switch that aggregates has room",
            job_.id().value(), window, window * root_bytes_per_block()));
  }

  [[nodiscard]] std::set<NodeId> choose_partials(NodeId root) const {
    std::set<NodeId> partials;
    if (job_.partials) {
      partials.insert(job_.partials->begin(), job_.partials->end());
    } else {
      for (const NodeId host : job_.hosts) partials.insert(topology_.link_ends(host).front().peer);
    }
    const ByteSize slot = partial_slot_size(job_.block(), job_.config.job.values);
    std::erase_if(partials, [&](NodeId node) {
      return node == root || !topology_.node(node).aggregates ||
             room_at(node, false).value_or(slot) < slot;
    });
    return partials;
  }

  const Scenario& scenario_;
  const Topology& topology_;
  const ScenarioJob& job_;
  const Roles& earlier_;
  std::size_t shares_;
};

planning::Job demand_of(const ScenarioJob& job) {
  const JobSettings& settings = job.config.job;
  const std::uint64_t overhead = job.wire_size().bytes - (job.block() * bytes_per_value);
  const ByteSize stream{job.size().bytes + (job.blocks() * overhead)};
  return {.id = job.id(),
          .workers = job.hosts,
          .server = job.server,
          .blocks = job.blocks(),
          .packet = std::min(job.wire_size(), stream),
          .stream = stream,
          .at_partial = partial_slot_size(job.block(), settings.values),
          .at_root = root_slot_size(job.block(), settings.values),
          .window = settings.window,
          .root_memory = settings.memory,
          .min_gap = settings.gap,
          .is_responsive = settings.congestion != CongestionControl::none,
          .arrival = job.start,
          .compute = job.workload.schedule.compute,
          .steps = job.workload.steps};
}

planning::PlanningProblem problem_without_jobs(const Scenario& scenario) {
  planning::PlanningProblem problem{.network = scenario.network, .seed = scenario.seed};
  const auto bits = [](const LinkSettings& link) {
    return static_cast<double>(link.rate.value_or(rate_range.max).bits_per_second);
  };
  for (const ScenarioEvent& event : scenario.events) {
    if (!event.change) continue;
    const LinkSettings& first = scenario.topology().cables()[event.change->cable];
    problem.speed_up = std::max(problem.speed_up, bits(event.change->link) / bits(first));
    problem.added_delay =
        std::max<planning::Seconds>(problem.added_delay, event.change->link.delay - first.delay);
  }
  return problem;
}

}  // namespace

Roles rack_roles(const Scenario& scenario) {
  planning::CostModel model{problem_of(scenario)};
  Roles roles;
  std::vector<planning::ResourceUsage> footprints;
  for (const ScenarioJob& job : scenario.jobs) {
    const JobRoles& own = roles[job.id()] =
        RackRoleChooser{scenario, job, roles, scenario.jobs.size()}.choose();
    footprints.push_back(model.footprint(model.jobs()[footprints.size()], own.up, own.down));
  }
  // With no congestion control, a window that overflows a queue is lost again and again.
  const planning::Windows fitting = planning::windows_within_queues(model, footprints);
  for (std::size_t j = 0; j < fitting.size(); ++j) {
    const planning::Job& job = model.jobs()[j];
    if (job.window) continue;
    const double needed =
        job.is_responsive ? planning::window_when_alone(model, job, footprints[j]) : 1;
    const auto filling =
        std::bit_ceil(static_cast<std::size_t>(std::min(std::ceil(needed), double{max_window})));
    std::size_t& window = roles.at(job.id).window;
    window = std::min(window, std::max(fitting[j], filling));
  }
  return roles;
}

Duration pacing_gap(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles) {
  if (job.config.job.congestion == CongestionControl::none || job.config.source.has("gap"))
    return roles.gap;
  planning::CostModel model{problem_without_jobs(scenario)};
  const planning::Job demand = demand_of(job);
  const planning::Seconds gap =
      planning::gap_when_alone(model, demand, model.footprint(demand, roles.up, roles.down));
  return std::min(std::chrono::ceil<Duration>(gap * (1 - planning::rounding)), gap_range.max);
}

planning::PlanningProblem problem_of(const Scenario& scenario) {
  planning::PlanningProblem problem = problem_without_jobs(scenario);
  problem.largest_window = largest_window_for(scenario);
  for (const ScenarioJob& job : scenario.jobs) {
    planning::Job& demand = problem.jobs.emplace_back(demand_of(job));
    if (job.partials) {
      demand.tree = RackRoleChooser{scenario, job, {}, 1}.choose().up;
    } else if (job.root) {
      demand.root = RackRoleChooser{scenario, job, {}, 1}.choose_root();
    }
  }
  return problem;
}

}  // namespace triode
