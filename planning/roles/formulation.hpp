// The choice of roles as a mixed-integer program. docs/reference/planner.md writes it out.
#pragma once

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/planning/roles/modes.hpp"
#include "triode/planning/solver/linear_program.hpp"

namespace triode::planning {

class PlacementProgram {
 public:
  // Without the queueing term Q the program is far smaller, but is good only for a bound and for
  // rounding.
  enum class Queueing : std::uint8_t { counted, ignored };

  // The program counts times in `unit`s, which should be near the best S.
  PlacementProgram(CostModel& model, CandidatePlacements modes, Seconds unit, Queueing queueing);

  [[nodiscard]] const LinearProgram& for_least_streaming() const { return program_; }
  // The program that minimises the load, as a share of `load`, within the given streaming time.
  [[nodiscard]] LinearProgram for_least_load(Seconds streaming, double load) const;

  // Draws each job's mode, and then each worker's parent, in proportion to the solution's values.
  [[nodiscard]] Trees draw(std::span<const double> values, KeyedRng& rng) const;

 private:
  using RunSettings = LinearProgram::RunSettings;

  struct Columns {
    std::size_t chosen;  // z
    std::vector<std::vector<std::size_t>>
        sends;  // x, by rank, in the order of JobPlacement::parents
  };

  // The columns that put one packet of each block on a resource, within one mode.
  struct Crossings {
    std::map<Resource, RunSettings> up;
    std::map<Resource, RunSettings> down;
  };

  void add_fixed_tree(const JobPlacement& mode, std::size_t chosen);
  void add_choices(const JobPlacement& mode, Columns& columns);
  Seconds add_edge(const Job& job, NodeId child, NodeId parent, std::size_t column,
                   Crossings& crossings);
  void add_queueing(const JobPlacement& mode, std::size_t chosen,
                    const std::map<Resource, RunSettings>& crossings);
  void add_use(const Job& job, Resource resource, std::size_t column, double packets);
  void add_memory(NodeId node, std::size_t column, std::uint64_t bytes);
  // N times `time`, in units.
  [[nodiscard]] double scaled(const Job& job, Seconds time) const;

  CostModel& model_;
  CandidatePlacements modes_;
  Seconds unit_;
  Queueing queueing_;
  LinearProgram program_;
  std::size_t streaming_ = program_.add({.cost = 1});
  std::vector<Columns> columns_;           // by mode
  std::vector<RunSettings> window_times_;  // by job
  std::map<Resource, RunSettings> busy_times_;
  std::map<NodeId, RunSettings> memory_shares_;
  RunSettings load_;
};

}  // namespace triode::planning
