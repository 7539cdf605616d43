// Public header.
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

// A header's field: its type and its place. Numbers travel in network byte order; any other type
// is a run of bytes. The caller has checked that the header is long enough.
template <class T>
struct Field {
  std::size_t offset;

  [[nodiscard]] T get(Bytes header) const {
    std::array<std::uint8_t, sizeof(T)> raw{};
    std::copy_n(header.subspan(offset, sizeof(T)).begin(), sizeof(T), raw.begin());
    return reordered(std::bit_cast<T>(raw));
  }

  void set(MutableBytes header, T value) const {
    const auto raw = std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(reordered(value));
    std::copy_n(raw.begin(), sizeof(T), header.subspan(offset, sizeof(T)).begin());
  }

 private:
  static T reordered(T value) {
    if constexpr (std::unsigned_integral<T>) return network_order(value);
    return value;
  }
};

}  // namespace triode
