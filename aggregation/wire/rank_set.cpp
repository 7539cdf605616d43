#include "triode/aggregation/wire/rank_set.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace triode {

RankSet RankSet::first(std::size_t count) {
  RankSet ranks;
  for (std::size_t rank = 0; rank < count; ++rank) ranks.insert(Rank{rank});
  return ranks;
}

std::string to_string(const RankSet& ranks) {
  if (ranks.empty()) return "no rank";
  std::vector<std::uint32_t> numbers;
  ranks.for_each([&](Rank rank) { numbers.push_back(rank.value()); });
  return fmt::format("rank{} {}", numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", "));
}

}  // namespace triode
