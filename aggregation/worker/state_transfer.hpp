// The form in which a worker's training state crosses a switch, which can only sum.
//
// Each value holds three bytes, so that it is a whole number which floats hold exactly too. A
// transfer is two all-reduces with one contributor: the size, and then the state.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace triode {

struct SavedState {
  static constexpr std::size_t max_bytes = std::size_t{1} << 35U;

  // The one value of the first all-reduce. It leaves some room, since another rank may send the
  // state, whose own copy may be a little longer.
  [[nodiscard]] std::uint32_t announced_size() const;
  // The number of values in the second.
  static std::size_t length_for(std::uint32_t announced_size);

  // All zeros, if the state does not fit.
  [[nodiscard]] std::vector<std::uint32_t> encode(std::size_t length) const;
  // Nothing, if the checksum is wrong: two ranks' blocks were mixed, as the first one died.
  static std::optional<SavedState> decode(std::span<const std::uint32_t> words);

  std::uint64_t step = 0;
  std::vector<std::uint8_t> bytes;
};

}  // namespace triode
