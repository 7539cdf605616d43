#pragma once

#include <span>

#include "triode/photonics/planning/stage_graph.hpp"

namespace triode::photonics {

// For streams that compete, as an integer program: each sends one unit of flow through its graph,
// an operation's arc needs a slot of its site, and the arcs of a site share its rate.
// Throws an InputError if it finds no plan.
FibrePlan allocate(const FibreProblem& problem, std::span<const StageGraph> graphs,
                   std::size_t solver_nodes);

}  // namespace triode::photonics
