#include "triode/emu_core/net/checksum.hpp"

#include <cstring>

namespace triode {
// The sum commutes with swapping bytes, so the loop adds native words and the total is swapped.
Checksum& Checksum::add(Bytes bytes) {
  std::uint64_t native = 0;
  std::size_t at = 0;
  for (; at + 4 <= bytes.size(); at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[at], 4);
    native += word;
  }
  for (; at < bytes.size(); ++at) native += std::uint64_t{bytes[at]} << (8 * (at % 2));

  sum_ += at_odd_offset_ ? folded(native) : network_order(folded(native));
  at_odd_offset_ = at_odd_offset_ != (bytes.size() % 2 == 1);
  return *this;
}

}  // namespace triode
