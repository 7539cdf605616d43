// `triode build`: compiles a user's source into a library that a switch can load.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace triode {

// $CXX, or else c++.
std::vector<std::string> compiler_words();

// Compiles a program against this build of Triode. The compiler's messages
// go to standard error. An older library is replaced only on success, and never changed in place,
// so a switch that runs it is safe.
void build_program(const std::filesystem::path& source, const std::filesystem::path& library,
                   std::span<const std::string> extra_flags);

}  // namespace triode
