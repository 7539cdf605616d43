// Public header. The Internet checksum (RFC 1071) of a message that is added piece by piece.
#pragma once

#include <cstdint>

#include "triode/emu_core/net/bytes.hpp"

namespace triode {

class Checksum {
 public:
  Checksum& add(Bytes bytes);
  // Adds a number that is not among the message's bytes, such as a pseudo-header's length.
  Checksum& add_number(std::uint32_t number) {
    sum_ += number;
    return *this;
  }

  // The one's-complement sum. A checksum that a host left for its NIC to finish holds this sum
  // of the pseudo-header.
  [[nodiscard]] std::uint16_t sum() const { return folded(sum_); }
  // What the checksum field must hold, if it was zero while the message was added.
  [[nodiscard]] std::uint16_t field() const { return static_cast<std::uint16_t>(~sum()); }
  // Whether a message that was added with its checksum field is intact.
  [[nodiscard]] bool verifies() const { return sum() == 0xFFFF; }

 private:
  // Folds the carries into 16 bits. It has no loop, whose branch would be hard to predict.
  static std::uint16_t folded(std::uint64_t sum) {
    const auto half = static_cast<std::uint32_t>((sum + std::rotl(sum, 32)) >> 32U);
    return static_cast<std::uint16_t>((half + std::rotl(half, 16)) >> 16U);
  }

  std::uint64_t sum_ = 0;
  bool at_odd_offset_ = false;
};

}  // namespace triode
