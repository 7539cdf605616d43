// What the name of a capture that is to be written says of its format.
#pragma once

#include <filesystem>
#include <string_view>

namespace triode {

// Whether it ends in .pcap, in any letter case. Any other name means pcapng, but one that promises
// compression is an InputError.
bool names_classic_pcap(std::string_view flag, const std::filesystem::path& path);

// Throws an InputError unless the name means pcapng.
void check_recording_name(std::string_view flag, const std::filesystem::path& path);

}  // namespace triode
