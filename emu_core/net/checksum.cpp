#include "triode/emu_core/net/checksum.hpp"

#include <cstring>

namespace triode {
namespace {

std::uint16_t folded(std::uint64_t sum) {
  while (sum > 0xFFFF) sum = (sum & 0xFFFFU) + (sum >> 16U);
  return static_cast<std::uint16_t>(sum);
}

}  // namespace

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

std::uint16_t Checksum::sum() const { return folded(sum_); }

}  // namespace triode
