// Under `share`: the tickets that each rank was handed, whether or not it was then revoked. The
// reports of a switch, of a scenario and of a capture all give them in this form.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "triode/aggregation/wire/rank_set.hpp"
#include "triode/platform/formats/json_fields.hpp"

namespace triode {

struct RankWorkReport {
  struct Taken {
    Rank owner;
    std::uint64_t tickets = 0;
    TRIODE_JSON_FIELDS(owner, tickets)
  };

  std::uint64_t own_tickets = 0;
  std::vector<Taken> took;
  std::uint64_t gave = 0;  // of its own, to others
  std::uint64_t revocations = 0;
  TRIODE_JSON_FIELDS(own_tickets, took, gave, revocations)
};

// Counts by taker, and then by owner.
using TicketCounts = std::map<Rank, std::map<Rank, std::uint64_t>>;
RankWorkReport work_of(Rank rank, const TicketCounts& counts, std::uint64_t revocations);

// A row for each rank, from 0, after a blank line. With no ranks, it is empty.
std::string work_table(std::span<const RankWorkReport> ranks);

}  // namespace triode
