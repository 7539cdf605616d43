#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// Throws an InputError, also for a file that is larger than `most`, a whole number of MiB.
std::string read_whole_file(const std::filesystem::path& path, ByteSize most);

// An older file is replaced only by a complete one.
void write_whole_file(const std::filesystem::path& path, std::string_view text);

}  // namespace triode
