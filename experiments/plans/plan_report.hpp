// The report of `triode plan`. docs/reference/planner.md lists its keys.
#pragma once

#include "triode/experiments/plans/plan_file.hpp"
#include "triode/experiments/plans/scenario_plan.hpp"

namespace triode {

struct PlannedJob {
  struct RankRoute {
    std::string host, parent, feeder;
    TRIODE_JSON_FIELDS(host, parent, feeder)
  };
  // Times under the store-and-forward model that `nearest` uses. Triode's switches do not work that
  // way.
  struct StoreAndForward {
    double ms = 0;
    std::size_t hops = 0;
    double baseline_ms = 0;
    std::size_t baseline_hops = 0;
    TRIODE_JSON_FIELDS(ms, hops, baseline_ms, baseline_hops)
  };

  static std::vector<RankRoute> routes_of(const Topology& topology, const ScenarioJob& job,
                                          const JobRoles& roles);

  JobId id;
  std::size_t workers = 0;
  std::string root, root_address;
  std::size_t window = 0;
  Duration gap_ns{};
  double round_trip_ms = 0, predicted_ms = 0;
  std::uint64_t network_bytes = 0;
  std::string limit;
  std::vector<RankRoute> ranks;
  Omittable<StoreAndForward> store_and_forward;
  Omittable<double> simulated_ms;
  TRIODE_JSON_FIELDS(id, workers, root, root_address, window, gap_ns, round_trip_ms, predicted_ms,
                     network_bytes, limit, ranks, store_and_forward, simulated_ms)
};

struct PlannedRole {
  std::string node;
  JobId job;
  std::string role;
  std::size_t slots = 0, window = 0;
  std::optional<std::uint64_t> memory;
  std::size_t inputs = 0;
  std::optional<std::string> parent;
  std::size_t copies = 0;
  std::optional<std::string> feeder;
  TRIODE_JSON_FIELDS(node, job, role, slots, window, memory, inputs, parent, copies, feeder)
};

struct PlanReport {
  struct Bounds {
    double lower_bound_ms = 0, gap = 0;
    bool restricted = false, stopped = false;
    Omittable<bool> optimal;  // this and load_gap are set only by `exact`
    Omittable<double> load_gap;
    TRIODE_JSON_FIELDS(lower_bound_ms, gap, restricted, stopped, optimal, load_gap)
  };
  struct LinkLoad {
    std::string from, to;
    std::uint64_t bytes = 0;
    TRIODE_JSON_FIELDS(from, to, bytes)
  };

  static PlanReport of(const ScenarioPlan& planned);
  // Adds the steps that lead to the plan from an earlier one.
  void add_steps_from(const PlanFile& earlier, const ScenarioPlan& planned);

  std::string algorithm, trees;
  Omittable<std::uint64_t> seed;  // a comparison leaves out this, the links and the warnings
  double predicted_ms = 0, streaming_ms = 0;
  std::uint64_t network_bytes = 0, server_bytes = 0;
  Inlined<Bounds> bounds;  // if a solver ran
  std::vector<PlannedJob> jobs;
  std::vector<PlannedRole> roles;
  std::size_t forwarders = 0;
  Omittable<std::vector<LinkLoad>> links;
  Omittable<std::vector<std::string>> warnings;
  Omittable<std::vector<JobId>> removed;
  Omittable<std::vector<Reconfiguration::Step>> steps;
  Omittable<double> planning_ms, simulated_ms;
  Omittable<std::uint64_t> simulated_bytes;
  TRIODE_JSON_FIELDS(algorithm, trees, seed, predicted_ms, streaming_ms, network_bytes,
                     server_bytes, bounds, jobs, roles, forwarders, links, warnings, removed, steps,
                     planning_ms, simulated_ms, simulated_bytes)
};

}  // namespace triode
