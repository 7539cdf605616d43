// `triode plan --draw`: a picture of a plan, made with Graphviz.
#pragma once

#include "triode/experiments/plans/scenario_plan.hpp"

namespace triode {

// Draws the fabric with its roles and trees, in the format that the file's extension names. Every
// format but DOT needs Graphviz's `dot`.
std::string drawing_of(const ScenarioPlan& planned, const std::filesystem::path& file);

// Throws an InputError unless the name ends in one of those formats.
void require_drawable(const std::filesystem::path& file);

}  // namespace triode
