// Assigns sites to competing streams optimally, with an integer program.
#pragma once

#include <optional>
#include <span>

#include "triode/photonics/planning/stage_graph.hpp"

namespace triode::photonics {

struct AllocationResult {
  std::optional<std::vector<StreamRoute>> routes;  // if it found any that beat `to_beat`
  bool is_finished = false;                        // the search was exhaustive
  Microseconds bound{};                            // a lower bound on the mean latency
};

// Each stream sends one unit of flow through its graph. An operation's arc needs a slot at its
// site, and the arcs of a site share its rate. Looks only for a mean latency below `to_beat`, and
// does not try to solve a program that is too large.
AllocationResult allocate(const FibreProblem& problem, std::span<const StageGraph> graphs,
                          std::optional<Microseconds> to_beat, std::size_t solver_nodes);

}  // namespace triode::photonics
