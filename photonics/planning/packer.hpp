#pragma once

#include <optional>
#include <span>

#include "triode/photonics/planning/stage_graph.hpp"

namespace triode::photonics {

// A good plan, quickly and with no proof: streams take the best route that is left, in turn, and
// then a few at a time give theirs up and choose again in another order. Nothing, if some never
// fit.
std::optional<std::vector<StreamRoute>> pack(const FibreProblem& problem,
                                             std::span<const StageGraph> graphs);

}  // namespace triode::photonics
