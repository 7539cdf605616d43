// Reads or writes a whole file in one call.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// Throws an InputError, also for a file that is larger than `max`, a whole number of MiB.
std::string read_whole_file(const std::filesystem::path& path, ByteSize max);

// The same for text in UTF-8, without any byte order mark. Other encodings are refused.
std::string read_text_file(const std::filesystem::path& path, ByteSize max);

// An older file is replaced only by a complete one.
void write_whole_file(const std::filesystem::path& path, std::string_view text);

}  // namespace triode
