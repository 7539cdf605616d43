// The planner's entry point. It chooses the roles, then the trees for results, and then the
// windows, pacing gaps and memory.
#pragma once

#include <limits>

#include "triode/planning/model/contention.hpp"
#include "triode/planning/multicast/claims.hpp"
#include "triode/planning/multicast/result_trees.hpp"
#include "triode/planning/roles/dina.hpp"

namespace triode::planning {

enum class Algorithm : std::uint8_t { dina, exact, greedy, atp, switchml, server, nearest };

struct Options {
  // By default `same`, unless the copy budgets forbid it: then INMNT for one job, KMMT for more.
  std::optional<Multicast> multicast;
  std::size_t nodes = 20'000;                                   // for `exact`
  std::optional<NodeId> only_switch;                            // for `switchml`
  std::size_t cache = std::numeric_limits<std::size_t>::max();  // for `nearest`
};

// One job's part of a plan: all that its switches and workers must be told.
struct JobRoles {
  [[nodiscard]] NodeId root() const { return up.root; }
  [[nodiscard]] bool has_role(NodeId node) const {
    return node == root() || up.relays.contains(node) || down.relays.contains(node);
  }

  bool operator==(const JobRoles&) const = default;

  Tree up;
  Tree down;
  std::size_t window = 0;
  Duration gap{};
  std::map<NodeId, ByteSize> memory;  // where it is limited
};

struct Plan {
  std::vector<JobRoles> jobs;  // in the problem's order
  Forecast forecast;
  Multicast multicast = Multicast::same;
  std::vector<std::size_t> refused_sessions;
  std::optional<SolverBounds> proof;  // from `dina` and `exact`
  bool is_as_solved = false;          // results descend the same trees, as `proof` assumes
};

// Throws an InputError if a job fits nowhere.
Plan make_plan(CostModel& model, Algorithm algorithm, const Options& options = {});

// For each job, the largest power of two with which no switch's queue can overflow, even if all
// jobs had that many blocks there.
Windows windows_within_queues(const CostModel& model, std::span<const ResourceUsage> footprints);

// The resources that each job uses while it runs at its own gap, or as fast as it can. Claims use
// the model's resource numbers, followed by one for each node's memory.
std::vector<Claims> claims_of(CostModel& model, std::span<const JobRoles> roles);

}  // namespace triode::planning
