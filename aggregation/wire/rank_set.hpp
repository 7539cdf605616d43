// Public header. A worker's rank, and a set of ranks held as a 256-bit bitmap.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include "triode/emu_core/id.hpp"

namespace triode {

// A worker's place in its job, from 0.
using Rank = Id<struct RankKind>;

inline constexpr std::size_t max_workers = 255;

class RankSet {
 public:
  // Rank r is bit r % 64 of word r / 64.
  using Words = std::array<std::uint64_t, 4>;

  constexpr RankSet() = default;
  constexpr explicit RankSet(Words words) : words_{words} {}
  constexpr explicit RankSet(Rank rank) { insert(rank); }

  // Ranks 0 to count - 1.
  static RankSet first(std::size_t count);

  constexpr void insert(Rank rank) { words_.at(rank.value() / 64) |= bit(rank); }

  [[nodiscard]] constexpr bool contains(Rank rank) const {
    return rank.value() / 64 < words_.size() && (words_[rank.value() / 64] & bit(rank)) != 0;
  }
  [[nodiscard]] constexpr bool empty() const {
    return (words_[0] | words_[1] | words_[2] | words_[3]) == 0;
  }
  [[nodiscard]] constexpr std::size_t size() const {
    std::size_t count = 0;
    for (const std::uint64_t word : words_) count += word == 0 ? 0 : bits_in(word);
    return count;
  }
  [[nodiscard]] constexpr const Words& words() const { return words_; }

  // Calls `visit` with each rank, lowest first.
  template <class Visit>
  constexpr void for_each(const Visit& visit) const {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      for (std::uint64_t rest = words_[i]; rest != 0; rest &= rest - 1) {
        visit(Rank{(64 * i) + static_cast<std::size_t>(std::countr_zero(rest))});
      }
    }
  }

  friend constexpr RankSet operator|(RankSet left, const RankSet& right) {
    for (std::size_t i = 0; i < left.words_.size(); ++i) left.words_[i] |= right.words_[i];
    return left;
  }
  friend constexpr RankSet operator&(RankSet left, const RankSet& right) {
    for (std::size_t i = 0; i < left.words_.size(); ++i) left.words_[i] &= right.words_[i];
    return left;
  }
  friend constexpr RankSet operator-(RankSet left, const RankSet& right) {
    for (std::size_t i = 0; i < left.words_.size(); ++i) left.words_[i] &= ~right.words_[i];
    return left;
  }
  // The default would call memcmp.
  constexpr bool operator==(const RankSet& other) const {
    return ((words_[0] ^ other.words_[0]) | (words_[1] ^ other.words_[1]) |
            (words_[2] ^ other.words_[2]) | (words_[3] ^ other.words_[3])) == 0;
  }

 private:
  static constexpr std::uint64_t bit(Rank rank) { return std::uint64_t{1} << (rank.value() % 64); }

  // On plain x86-64, std::popcount is a call into a library.
  static constexpr std::size_t bits_in(std::uint64_t word) {
    constexpr std::uint64_t ones = ~std::uint64_t{0};
    const std::uint64_t pairs = word - ((word >> 1U) & (ones / 3));
    const std::uint64_t fours = (pairs & (ones / 5)) + ((pairs >> 2U) & (ones / 5));
    return (((fours + (fours >> 4U)) & (ones / 17)) * (ones / 255)) >> 56U;
  }

  Words words_{};
};

// "rank 2", "ranks 0, 3" or "no rank".
std::string to_string(const RankSet& ranks);

}  // namespace triode
