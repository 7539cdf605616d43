#include "triode/pcap_io/files/capture_name.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

bool names_classic_pcap(std::string_view flag, const std::filesystem::path& path) {
  for (const char* ending : {".gz", ".zst", ".lz4", ".xz", ".bz2"}) {
    if (boost::algorithm::iends_with(path.native(), ending)) {
      throw InputError{
          fmt::format("{} {}: captures are not written compressed; leave out the ending {}", flag,
                      path.string(), ending)};
    }
  }
  return boost::algorithm::iends_with(path.native(), ".pcap");
}

void check_recording_name(std::string_view flag, const std::filesystem::path& path) {
  if (!names_classic_pcap(flag, path)) return;
  throw InputError{
      fmt::format("{} {}: classic pcap cannot hold a recording's ports, directions and config; "
                  "end the name in .pcapng",
                  flag, path.string())};
}

}  // namespace triode
