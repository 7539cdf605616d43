// Checks a user's library before it is loaded.
#pragma once

#include <filesystem>
#include <string_view>

namespace triode {

// Throws an InputError unless the file is a whole shared library, for this processor, that holds a
// program for this build of Triode. The dynamic linker would crash on some that are not.
// Messages call the file `name`.
void require_loadable_program(const std::filesystem::path& path, std::string_view name);

}  // namespace triode
