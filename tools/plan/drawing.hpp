#pragma once

#include <filesystem>
#include <string>

#include "triode/tools/plan/planned.hpp"

namespace triode {

// The fabric with its roles and trees, in the format that the file's name asks for. Any but DOT
// itself takes Graphviz's `dot`.
std::string drawing_of(const Planned& planned, const std::filesystem::path& file);

// Throws an InputError unless the name ends in one of those formats.
void require_drawable(const std::filesystem::path& file);

}  // namespace triode
