#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace triode {

// The file of libtriode itself. The headers and scripts that go with it lie beside it.
std::filesystem::path own_library();
// Holds `include` and `python`: the build folder, or `triode` beside an installed library.
std::filesystem::path home_folder();

// Compiles a program against this build of Triode, with $CXX or else c++. The compiler's messages
// go to standard error. An older library is replaced only on success, and never changed in place,
// so a switch that runs it is safe.
void build_program(const std::filesystem::path& source, const std::filesystem::path& library,
                   std::span<const std::string> extra_flags);

}  // namespace triode
