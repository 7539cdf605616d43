// Under `share`, sees which tickets each rank has in the gradient that it sends. So it can check,
// with no values, that each result holds each ticket of its step exactly once.
#pragma once

#include <map>

#include "triode/aggregation/wire/message.hpp"
#include "triode/emu_core/pinned.hpp"

namespace triode {

class TicketCheck : Pinned {
 public:
  TicketCheck(std::size_t workers, std::size_t micro_batches)
      : tickets_{workers * micro_batches}, held_(workers) {}

  void on_tickets(Rank rank, const std::vector<std::size_t>& tickets) {
    held_.at(rank.value()) = tickets;
  }
  // Only for contributions of gradients, and not those of a state transfer.
  void on_sent(const Message& contribution);
  void on_result(const Message& result);

  [[nodiscard]] const std::optional<std::string>& violation() const { return violation_; }

 private:
  struct Attempt {
    std::map<Rank, std::vector<std::size_t>> sent;
    RankSet checked;  // the contributors of its last result
  };

  void note(std::uint32_t generation, std::string_view problem);

  std::size_t tickets_;
  std::vector<std::vector<std::size_t>> held_;
  std::map<std::uint32_t, std::map<std::uint16_t, Attempt>> generations_;
  std::optional<std::string> violation_;
};

}  // namespace triode
