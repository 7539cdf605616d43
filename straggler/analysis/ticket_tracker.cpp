#include "triode/straggler/analysis/ticket_tracker.hpp"

namespace triode {

void TicketTracker::observe(const Message& message, const Assignment& assignment) {
  if (assignment.kind != Assignment::Kind::ticket || assignment.transfers_state) return;
  has_seen_any_ = true;
  if (generations_.size() == max_generations) generations_.erase(generations_.begin());
  auto& ranks = generations_[{message.epoch, message.block.generation}];
  message.ranks.for_each([&](Rank rank) { ranks[rank].tickets.was_revoked = true; });
  Drawn& drawn = ranks[assignment.addressee];
  if (assignment.version <= drawn.version) return;
  drawn.version = assignment.version;
  ++drawn.tickets.by_owner[assignment.owner];
}

void TicketTracker::add_to(GenerationRecord& record, Epoch epoch) {
  auto generation = generations_.extract({epoch, record.generation});
  if (!generation) return;
  for (RankRecord& row : record.ranks) {
    const RankTickets& tickets = row.tickets.emplace(generation.mapped()[row.rank].tickets);
    if (tickets.was_revoked || tickets.by_owner.empty()) row.status = Punctuality::late;
  }
}

}  // namespace triode
