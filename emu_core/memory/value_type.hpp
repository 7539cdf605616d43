// Public header. The types of the 32-bit values that a switch can sum.
#pragma once

#include <cstddef>
#include <cstdint>

namespace triode {

enum class ValueType : std::uint8_t { float32, int32 };

inline constexpr std::size_t bytes_per_value = 4;

}  // namespace triode
