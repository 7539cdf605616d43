// A fast heuristic that assigns sites to competing streams, with no proof of optimality.
#pragma once

#include <optional>
#include <span>

#include "triode/photonics/planning/stage_graph.hpp"

namespace triode::photonics {

// Each stream in turn takes the best route that still has room. Then a few streams at a time are
// removed and rerouted in another order. Empty if some stream never fits.
std::optional<std::vector<StreamRoute>> pack(const FibreProblem& problem,
                                             std::span<const StageGraph> graphs);

}  // namespace triode::photonics
