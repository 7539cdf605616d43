// Names content by a checksum, so that a change of it gives a new name.
#pragma once

#include <fmt/format.h>

#include <boost/crc.hpp>
#include <string>
#include <string_view>

namespace triode {

// CRC-64/XZ, in 16 hexadecimal digits.
inline std::string digest_of(std::string_view text) {
  constexpr std::uint64_t ones = ~std::uint64_t{0};
  boost::crc_optimal<64, 0x42F0'E1EB'A9EA'3693, ones, ones, true, true> crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:016x}", crc.checksum());
}

}  // namespace triode
