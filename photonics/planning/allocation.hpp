#pragma once

#include <optional>
#include <span>

#include "triode/photonics/planning/stage_graph.hpp"

namespace triode::photonics {

struct Allocated {
  std::optional<std::vector<StreamRoute>> routes;  // if it found any that are quicker
  bool is_finished = false;                        // so no others are quicker still
  Microseconds bound{};                            // no plan's mean latency is less
};

// For streams that compete, as an integer program: each sends one unit of flow through its graph,
// an operation's arc needs a slot of its site, and the arcs of a site share its rate. It looks only
// for a mean latency below `to_beat`, and leaves too large a program unfinished.
Allocated allocate(const FibreProblem& problem, std::span<const StageGraph> graphs,
                   std::optional<Microseconds> to_beat, std::size_t solver_nodes);

}  // namespace triode::photonics
