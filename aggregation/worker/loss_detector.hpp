// Finds the blocks whose results are overdue, and says when to ask about them again.
//
// A result is overdue if a later one has overtaken it. When results just stop, the usual cause is a
// straggler, so the worker asks about one block alone. Only if the answer shows a loss does it
// suspect the others.
#pragma once

#include "triode/aggregation/worker/round_trips.hpp"
#include "triode/aggregation/worker/scoreboard.hpp"

namespace triode {

class LossDetector {
 public:
  struct Limits {
    Duration min_delay;  // by which a host's scheduling may hold up a result
    Duration max_delay;
  };
  enum class Probe : std::uint8_t { none, nudge, request };

  LossDetector(const Limits& limits, bool has_relays) : limits_{limits}, has_relays_{has_relays} {}

  // Blocks that packets close finish in order, and this one did.
  void on_result_in_order(std::uint64_t seq) { furthest_ = std::max(furthest_, seq); }
  void on_new_result(Time now) { last_result_ = now; }
  // The root has shown that the block's values, or its result, were lost.
  void on_loss(std::uint64_t seq);
  // Blocks from `seq` on are to be sent afresh.
  void rewind(std::uint64_t seq) { first_fresh_ = std::min(first_fresh_, seq); }

  struct Awaited {
    Scoreboard& board;
    std::uint64_t first;
    std::uint64_t end;
  };
  // Marks what is overdue as suspect.
  void find_suspects(const Awaited& awaited, Time now);
  // What to send about the block first_fresh(), if results have stopped.
  Probe check_stall(const Awaited& awaited, const RoundTrips& round_trips, Time now);
  [[nodiscard]] Time next_poll() const {
    return std::min(next_probe_, overtaking_ ? overtaking_->time : Time::max());
  }

  [[nodiscard]] std::uint64_t first_fresh() const { return first_fresh_; }
  [[nodiscard]] bool is_overtaken(std::uint64_t seq) const { return seq < overtaken_below_; }
  // How long to give an answer or a resend.
  [[nodiscard]] Duration retry_delay(const RoundTrips& round_trips, const Scoreboard::Entry& entry,
                                     Time now) const;

 private:
  struct Overtaking {
    std::uint64_t seq;
    Time time;
  };
  struct Stall {
    std::uint64_t seq = 0;
    std::uint64_t end = 0;  // of the blocks that were out at its last request
    unsigned requests = 0;
    bool has_nudged = false;  // since the last request
    Time last_probe;
  };

  // Null, if no block is fresh.
  const Scoreboard::Entry* skip_to_fresh(const Awaited& awaited);
  [[nodiscard]] Duration margin(const RoundTrips& round_trips) const;
  [[nodiscard]] Duration backed_off(Duration delay, unsigned times) const;

  Limits limits_;
  bool has_relays_;
  std::uint64_t furthest_ = 0;
  std::optional<Overtaking> overtaking_;  // becomes overtaken_below_ at its time
  std::uint64_t overtaken_below_ = 0;
  std::uint64_t suspect_below_ = 0;
  std::uint64_t first_fresh_ = 0;
  Stall stall_;
  Time last_result_;
  Time next_probe_ = Time::max();
};

}  // namespace triode
