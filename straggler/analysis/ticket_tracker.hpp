// Follows the tickets that a root hands out under `share`, until their generation is concluded.
#pragma once

#include "triode/straggler/analysis/observed_message.hpp"
#include "triode/straggler/analysis/records.hpp"

namespace triode {

class TicketTracker {
 public:
  void observe(const Message& message, const Assignment& assignment);
  // A rank that was revoked, or that drew no ticket, counts as late.
  void add_to(GenerationRecord& record, Epoch epoch);
  [[nodiscard]] bool has_seen_any() const { return has_seen_any_; }

 private:
  static constexpr std::size_t max_generations = 16'384;

  struct Drawn {
    RankTickets tickets;
    std::uint64_t version = 0;  // a ticket that is sent again repeats it
  };

  std::map<std::pair<Epoch, std::uint32_t>, std::map<Rank, Drawn>> generations_;
  bool has_seen_any_ = false;
};

}  // namespace triode
