// Any bytes, as a capture file: they give frames or an InputError, and nothing else.
#include <cstdlib>

#include "memory_stream.hpp"
#include "triode/emu_core/net/checksum.hpp"
#include "triode/pcap_io/files/capture_reader.hpp"

namespace triode {
namespace {

void read_all(Bytes file) {
  CaptureReader reader{std::make_unique<MemoryStream>(file)};
  while (const auto* frame = reader.next()) {
    Checksum{}.add(frame->bytes);  // so that the sanitizer sees each byte read
    if (frame->time < Time{} || frame->bytes.size() > file.size()) std::abort();
  }
}

}  // namespace
}  // namespace triode

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    triode::read_all({data, size});
  } catch (const triode::InputError& error) {
    if (!std::string_view{error.what()}.starts_with("memory: ")) std::abort();
  }
  return 0;
}
