// A Steiner tree problem, in the format of SteinLib and of PACE 2018.
#pragma once

#include <filesystem>

#include "triode/planning/multicast/copy_graph.hpp"

namespace triode {

// The file's node k is vertex k - 1, its first terminal is the source, and every node can copy.
// Throws an InputError that gives the line.
planning::CopyGraph read_steiner_file(const std::filesystem::path& path);

}  // namespace triode
