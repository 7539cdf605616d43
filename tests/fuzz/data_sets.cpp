// Any bytes, as IDX or .npy: they give no more values than there are bytes, or an InputError.
#include <cstdlib>

#include "memory_stream.hpp"
#include "triode/photonics/files/arrays.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace triode;
  try {
    MemoryStream stream{{data, size}};
    const auto images = photonics::ImageSet::read(stream);
    if (images.count() * images.size != images.pixels.size() || images.pixels.size() > size)
      std::abort();
    MemoryStream again{{data, size}};
    if (photonics::read_labels(again).size() != images.count()) std::abort();
  } catch (const InputError& error) {
    if (!std::string_view{error.what()}.starts_with("memory: ")) std::abort();
  }
  return 0;
}
