// The safetensors format: the length of a JSON header, the header, and then the tensors' bytes.
#pragma once

#include <string>
#include <vector>

#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode::photonics {

inline constexpr ByteSize max_safetensors = mebibytes(256);

// A view into the file's bytes.
struct StoredTensor {
  [[nodiscard]] bool holds_reals() const { return decode != nullptr; }
  // These two require holds_reals(), which also means that the bytes match the shape.
  [[nodiscard]] std::size_t size() const { return bytes.size() / value_size; }
  [[nodiscard]] double real_at(std::size_t index) const {
    return decode(bytes.subspan(index * value_size, value_size));
  }

  std::string name;
  std::string type;
  std::vector<std::size_t> shape;
  Bytes bytes;
  std::size_t value_size = 1;
  double (*decode)(Bytes value) = nullptr;
};

// Throws an InputError that begins with `name`.
std::vector<StoredTensor> tensors_in(Bytes file, const std::string& name);

}  // namespace triode::photonics
