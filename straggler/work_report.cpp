#include "triode/straggler/work_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "triode/platform/formats/text_table.hpp"

namespace triode {

RankWorkReport work_of(Rank rank, const TicketCounts& counts, std::uint64_t revocations) {
  RankWorkReport work{.revocations = revocations};
  for (const auto& [taker, by_owner] : counts) {
    if (const auto ours = by_owner.find(rank); ours != by_owner.end())
      (taker == rank ? work.own_tickets : work.gave) += ours->second;
    if (taker != rank) continue;
    for (const auto& [owner, tickets] : by_owner) {
      if (owner != rank) work.took.push_back({owner, tickets});
    }
  }
  return work;
}

std::string work_table(std::span<const RankWorkReport> ranks) {
  constexpr std::size_t owners_shown = 4;
  std::vector<Row> rows{{"rank", "own tickets", "gave", "revoked", "took"}};
  for (const RankWorkReport& work : ranks) {
    std::vector<RankWorkReport::Taken> took = work.took;
    std::ranges::sort(took, [](const auto& one, const auto& other) {
      return std::tie(other.tickets, one.owner) < std::tie(one.tickets, other.owner);
    });
    std::vector<std::string> words;
    for (const auto& [owner, tickets] : std::span{took}.first(std::min(took.size(), owners_shown)))
      words.push_back(fmt::format("{} from {}", tickets, owner.value()));
    if (took.size() > owners_shown) words.emplace_back("...");
    rows.push_back(cells(rows.size() - 1, work.own_tickets, work.gave, work.revocations,
                         words.empty() ? "-" : fmt::format("{}", fmt::join(words, ", "))));
  }
  return ranks.empty() ? "" : '\n' + aligned(rows);
}

}  // namespace triode
