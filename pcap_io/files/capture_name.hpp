// Chooses the format of an output capture from its file name.
#pragma once

#include <filesystem>
#include <string_view>

namespace triode {

// Whether the name ends in .pcap, in any letter case. Any other name means pcapng, but a compressed
// file's ending, such as .gz, is an InputError.
bool names_classic_pcap(std::string_view flag, const std::filesystem::path& path);

// Throws an InputError unless the name means pcapng.
void check_recording_name(std::string_view flag, const std::filesystem::path& path);

}  // namespace triode
