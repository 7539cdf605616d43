// Which build of Triode this is, and where its files are.
#pragma once

#include <filesystem>
#include <string>

namespace triode {

// Such as "0.1.0".
std::string triode_version();
// A digest of the library's source files, which tells apart builds of one version.
std::string triode_sources();

// The file of the running command, for the processes that it starts.
inline std::filesystem::path this_command() {
  return std::filesystem::read_symlink("/proc/self/exe");
}
// The file of libtriode itself. The headers and scripts that go with it lie beside it.
std::filesystem::path this_library();
// The folder that holds `include` and `python`: the build folder, or `triode` beside an installed
// library.
std::filesystem::path home_folder();

}  // namespace triode
