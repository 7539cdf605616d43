#include "triode/experiments/apps/ticket_check.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace triode {
namespace {

// A step begins only once some rank has all results of the one before, so those have been checked.
constexpr std::size_t generations_kept = 2;

}  // namespace

void TicketCheck::on_sent(const Message& contribution) {
  const std::uint32_t generation = contribution.block.generation;
  const std::uint16_t attempt = contribution.block.attempt;
  const std::vector<std::size_t>& held = held_.at(contribution.source.value());
  const auto sent =
      generations_[generation][attempt].sent.try_emplace(contribution.source, held).first;
  if (sent->second != held)
    note(generation,
         fmt::format("rank {} sent two gradients under one seal", contribution.source.value()));
  if (generations_.size() > generations_kept) generations_.erase(generations_.begin());
}

void TicketCheck::on_result(const Message& result) {
  const auto generation = generations_.find(result.block.generation);
  if (generation == generations_.end()) return;
  Attempt& attempt = generation->second[std::uint16_t{result.block.attempt}];
  if (std::exchange(attempt.checked, result.ranks) == result.ranks) return;
  std::vector<std::size_t> times(tickets_);
  result.ranks.for_each([&](Rank rank) {
    for (const std::size_t ticket : attempt.sent[rank]) ++times.at(ticket);
  });
  const auto wrong = std::ranges::find_if(times, [](std::size_t count) { return count != 1; });
  if (wrong == times.end()) return;
  note(generation->first, fmt::format("block {} holds ticket {} {} times", result.block.index,
                                      wrong - times.begin(), *wrong));
}

void TicketCheck::note(std::uint32_t generation, std::string_view problem) {
  if (!violation_) violation_ = fmt::format("in all-reduce {}, {}", generation, problem);
}

}  // namespace triode
