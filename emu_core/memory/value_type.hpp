// Public header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace triode {

// How the 32-bit values in a packet are summed.
enum class ValueType : std::uint8_t { float32, int32 };

inline constexpr std::size_t bytes_per_value = 4;

}  // namespace triode
