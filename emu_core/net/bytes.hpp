// Public header. Spans of bytes, byte order, and bounds-checked access to the fields of a header.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

namespace triode {

using Bytes = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

// The bytes of some values, as this machine stores them.
template <class T, std::size_t Extent>
auto bytes_of(std::span<T, Extent> values) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::uint8_t, std::uint8_t>;
  return std::span<Byte>{reinterpret_cast<Byte*>(values.data()), values.size_bytes()};
}

// Converts to network byte order, or from it.
template <std::unsigned_integral T>
constexpr T network_order(T value) {
  static_assert(std::endian::native == std::endian::little, "Triode needs a little-endian CPU");
  if constexpr (sizeof(T) == 8) return __builtin_bswap64(value);
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  return value;
}

// Out of line, so that a field's access stays small enough to inline.
[[noreturn]] void throw_field_past_the_end(std::size_t offset, std::size_t header_size);

// A header's field: its type and its place. Numbers and enumerations travel in network byte order;
// any other type is a run of bytes. A header that is too short is a std::out_of_range.
template <class T>
struct Field {
  std::size_t offset;

  [[nodiscard]] T get(Bytes header) const {
    Raw raw{};
    std::copy_n(within(header).begin(), sizeof(T), raw.begin());
    return std::bit_cast<T>(reordered(raw));
  }

  void set(MutableBytes header, T value) const {
    const Raw raw = reordered(std::bit_cast<Raw>(value));
    std::copy_n(raw.begin(), sizeof(T), within(header).begin());
  }

 private:
  using Raw = std::array<std::uint8_t, sizeof(T)>;

  template <class Span>
  [[nodiscard]] Span within(Span header) const {
    if (offset > header.size() || sizeof(T) > header.size() - offset) [[unlikely]] {
      throw_field_past_the_end(offset, header.size());
    }
    return header.subspan(offset, sizeof(T));
  }

  static Raw reordered(Raw raw) {
    if constexpr ((std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) > 1) {
      using Word =
          std::conditional_t<sizeof(T) == 2, std::uint16_t,
                             std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
      return std::bit_cast<Raw>(network_order(std::bit_cast<Word>(raw)));
    }
    return raw;
  }
};

}  // namespace triode
