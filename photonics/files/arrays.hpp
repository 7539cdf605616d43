// Reads data sets in IDX or NumPy's .npy format, which it tells apart by content. Failures are
// InputErrors that begin with the stream's name.
#pragma once

#include <cstdint>
#include <vector>

#include "triode/platform/files/input_stream.hpp"

namespace triode::photonics {

inline constexpr std::size_t max_array_values = std::size_t{1} << 30U;

// The first axis counts the images, and the others are flattened, row by row.
struct ImageSet {
  static ImageSet read(InputStream& stream);

  [[nodiscard]] std::size_t count() const { return pixels.size() / size; }
  [[nodiscard]] Bytes at(std::size_t index) const {
    return Bytes{pixels}.subspan(index * size, size);
  }

  std::size_t size = 1;  // values in one image
  std::vector<std::uint8_t> pixels;
};

std::vector<std::uint16_t> read_labels(InputStream& stream);

}  // namespace triode::photonics
