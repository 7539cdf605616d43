#include "triode/aggregation/worker/state_transfer.hpp"

#include <algorithm>
#include <boost/crc.hpp>

#include "triode/aggregation/wire/message.hpp"

namespace triode {
namespace {

constexpr std::size_t bytes_in_a_word = 3;
constexpr std::size_t words_in_a_unit = 1024;

constexpr Field<std::uint32_t> state_checksum{0};  // of all that follows it
constexpr Field<std::uint64_t> state_step{4};
constexpr Field<std::uint64_t> state_size{12};
constexpr std::size_t state_header_size = 20;

std::uint32_t checksum_of(Bytes packed) {
  boost::crc_32_type crc;
  crc.process_bytes(&packed[sizeof(std::uint32_t)], packed.size() - sizeof(std::uint32_t));
  return crc.checksum();
}

}  // namespace

std::uint32_t SavedState::announced_size() const {
  const std::size_t words = (bytes.size() + (bytes.size() / 128)) / bytes_in_a_word;
  return static_cast<std::uint32_t>(words / words_in_a_unit);
}

std::size_t SavedState::length_for(std::uint32_t announced_size) {
  return (std::size_t{announced_size} + 2) * words_in_a_unit;
}

std::vector<std::uint32_t> SavedState::encode(std::size_t length) const {
  std::vector<std::uint32_t> words(length);
  std::vector<std::uint8_t> packed(length * bytes_in_a_word);
  if (state_header_size + bytes.size() > packed.size()) return words;
  state_step.set(packed, step);
  state_size.set(packed, bytes.size());
  std::ranges::copy(bytes, packed.begin() + state_header_size);
  state_checksum.set(packed, checksum_of(packed));
  for (std::size_t i = 0; i < packed.size(); ++i)
    words[i / bytes_in_a_word] = (words[i / bytes_in_a_word] << 8U) | packed[i];
  return words;
}

std::optional<SavedState> SavedState::decode(std::span<const std::uint32_t> words) {
  std::vector<std::uint8_t> packed(words.size() * bytes_in_a_word);
  for (std::size_t i = 0; i < packed.size(); ++i) {
    const std::size_t later_bytes = bytes_in_a_word - 1 - (i % bytes_in_a_word);
    packed[i] = static_cast<std::uint8_t>(words[i / bytes_in_a_word] >> (8 * later_bytes));
  }
  if (packed.size() < state_header_size || state_checksum.get(packed) != checksum_of(packed) ||
      state_size.get(packed) > packed.size() - state_header_size) {
    return std::nullopt;
  }
  const Bytes own = Bytes{packed}.subspan(state_header_size, state_size.get(packed));
  return SavedState{.step = state_step.get(packed), .bytes = {own.begin(), own.end()}};
}

}  // namespace triode
