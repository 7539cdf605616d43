// Builds a user's source on demand, and keeps the library for the next time.
#pragma once

#include <filesystem>
#include <vector>

namespace triode {

// Whether the name is that of C++ source, and not of a library.
bool is_source(const std::filesystem::path& path);

struct CachedBuild {
  // It compiles only if the source, a header of the user's, the compiler's name or Triode has
  // changed. Throws an InputError.
  static CachedBuild of(const std::filesystem::path& source);

  std::filesystem::path library;
  std::vector<std::filesystem::path> inputs;  // the source and those headers, as absolute paths
};

}  // namespace triode
