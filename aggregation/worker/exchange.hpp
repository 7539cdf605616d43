#pragma once

#include <optional>
#include <vector>

#include "triode/aggregation/worker/calls.hpp"
#include "triode/aggregation/worker/resend_delay.hpp"
#include "triode/aggregation/worker/setup.hpp"

namespace triode {

// One worker's part in one run: the window, pacing, and asking again for what does not come.
//
// When results stop, it is mostly for a straggler, and if every worker resent its window they would
// swamp the root. So a block is resent only on a sign of loss: a later result has overtaken it, or
// the root's answer to a probe of the lowest block shows one.
class Exchange : Pinned {
 public:
  Exchange(const WorkerSetup& setup, Epoch epoch, const Terms& terms);

  // These two throw a WorkerError on meeting a tensor of another length.
  void submit(Tensor tensor, Part part, Time now);
  // Returns whether the result was the furthest yet, or filled a gap.
  bool on_result(const Datagram& result, Time now);
  void on_pending(const Message& pending, Time now);
  void note_progress_of_others(const BlockId& block);
  // From then on it sends nothing from `seq` on, and asks to resume, until new terms come.
  void halt_at(std::uint64_t seq, Time now);
  void on_terms(const Terms& terms, Time now);
  [[nodiscard]] bool is_halted() const { return halt_.has_value(); }

  void poll(Time now, Outbox& outbox);
  [[nodiscard]] std::optional<Time> next_poll() const;

  // Tells the root, at the next poll, to wait for us again.
  void announce_presence() { presence_due_ = true; }
  // Answers a challenge, at the next poll.
  void announce_life() { life_due_ = true; }
  // Skips every call that the others are known to have begun.
  void skip_ahead();

  [[nodiscard]] Calls& calls() { return calls_; }
  [[nodiscard]] const Calls& calls() const { return calls_; }
  [[nodiscard]] Epoch epoch() const { return epoch_; }
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] bool next_call_has_begun() const {
    return newest_ && newest_->seq >= calls_.next_seq();
  }
  // How many of the calls that we have yet to make are sure to have finished without us.
  [[nodiscard]] std::uint64_t calls_finished_ahead() const;
  // Whether we have sent values for the block, and it is still to finish.
  [[nodiscard]] bool has_sent(std::uint64_t seq) const {
    return seq < next_to_send_ && contributes_to(seq);
  }
  // Who the root last said was missing from our lowest block that has no result.
  [[nodiscard]] std::optional<RankSet> holding_us_up() const;

 private:
  struct Flight {
    std::optional<Time> first_sent;
    Time last_sent;          // or when we began to await it
    bool is_chased = false;  // since it was overtaken
  };

  struct Event {
    std::uint64_t seq;
    Time time;
  };

  [[nodiscard]] std::uint64_t end_of_window() const;
  [[nodiscard]] Flight& flight_of(std::uint64_t seq) { return flights_[seq % flights_.size()]; }
  [[nodiscard]] bool contributes_to(std::uint64_t seq) const;
  [[nodiscard]] Message message(MessageKind kind) const;
  void review_by(Time time) { next_review_ = std::min(next_review_.value_or(time), time); }
  void on_loss_shown(std::uint64_t seq, Time now);

  void send_new(Time now, Outbox& outbox);
  void chase_overtaken(Time now, Outbox& outbox);
  void review(Time now, Outbox& outbox);
  // Returns when to look at the lowest block again.
  Time review_stall(Time now, Outbox& outbox);
  // Returns false if it must wait for the pacing gap.
  bool resend(std::uint64_t seq, Time now, Outbox& outbox);
  void subscribe(std::optional<std::uint64_t> overdue_block, Outbox& outbox) const;
  void ask_to_resume(Time now, Outbox& outbox);
  void request(std::uint64_t seq, bool resent, Outbox& outbox) const;
  // Sends our values for the block, or else a request for its result.
  void send(std::uint64_t seq, bool resent, Outbox& outbox) const;

  const WorkerSetup& setup_;
  Epoch epoch_;
  std::size_t job_window_;
  Terms terms_;
  Calls calls_;
  ResendDelay resend_delay_;
  std::vector<Flight> flights_;  // by seq modulo the window
  std::uint64_t next_to_send_ = 0;
  Time next_paced_send_;
  std::optional<Time> next_review_;
  std::optional<BlockId> newest_;
  std::optional<Message> pending_;
  std::uint64_t furthest_in_order_ = 0;
  std::optional<Event> overtaking_;  // that will count at its time, if the gap is still there
  std::uint64_t overtaken_below_ = 0;
  std::uint64_t next_to_chase_ = 0;
  Time last_result_;
  Time last_nudge_;
  Time ageing_until_;
  std::optional<Event> probe_;
  std::optional<Event> halt_;  // with the time at which to ask again
  Time lost_before_;           // what was sent earlier, and has no result, is taken for lost
  bool has_subscribed_ = false;
  bool awaits_pacing_ = false;
  bool is_fetching_history_ = false;
  bool presence_due_ = false;
  bool life_due_ = false;
};

// The longest that a worker waits before it asks again.
Duration longest_resend_delay(const WorkerSetup& setup);

}  // namespace triode
