// A worker's sending and receiving of blocks in one run: the window, pacing and retransmission.
#pragma once

#include <optional>
#include <vector>

#include "triode/aggregation/worker/calls.hpp"
#include "triode/aggregation/worker/resend_delay.hpp"
#include "triode/aggregation/worker/setup.hpp"

namespace triode {

// When results stop, the usual cause is a straggler, and if every worker resent its window they
// would swamp the root. So a block is resent only on evidence of loss: a later result has overtaken
// it, or the root's answer to a request for the lowest block shows a loss.
class BlockExchange : Pinned {
 public:
  BlockExchange(const WorkerSetup& setup, Epoch epoch, const RunSettings& terms);

  // These two throw a WorkerError on meeting a tensor of another length.
  void submit(Tensor tensor, CallMode mode, Time now);
  // Returns whether the result was the furthest yet, or filled a gap.
  bool on_result(const Datagram& result, Time now);
  void on_pending(const Message& pending, Time now);
  void note_progress_of_others(const BlockId& block);
  // Sends no block from `seq` on, and keeps asking to resume, until on_terms() brings new settings.
  void halt_at(std::uint64_t seq, Time now);
  void on_terms(const RunSettings& terms, Time now);
  [[nodiscard]] bool is_halted() const { return halt_.has_value(); }

  void poll(Time now, Outbox& outbox);
  [[nodiscard]] Time next_poll() const;  // Time::max() if nothing is due

  // Tells the root, at the next poll, to wait for us again.
  void announce_presence() { presence_due_ = true; }
  // Answers a challenge, at the next poll.
  void announce_life() { life_due_ = true; }
  // Skips every call that the others are known to have begun.
  void skip_ahead();

  [[nodiscard]] CallQueue& calls() { return calls_; }
  [[nodiscard]] const CallQueue& calls() const { return calls_; }
  [[nodiscard]] Epoch epoch() const { return epoch_; }
  [[nodiscard]] const RunSettings& terms() const { return terms_; }
  [[nodiscard]] bool next_call_has_begun() const {
    return newest_ && newest_->seq >= calls_.next_seq();
  }
  // How many of the calls that we have yet to make are sure to have finished without us.
  [[nodiscard]] std::uint64_t calls_finished_ahead() const;
  // Whether we have sent values for the block, and it is still to finish.
  [[nodiscard]] bool has_sent(std::uint64_t seq) const {
    return seq < next_to_send_ && contributes_to(seq);
  }
  // The ranks that the root last said were missing from our lowest unfinished block.
  [[nodiscard]] std::optional<RankSet> awaited_ranks() const;

 private:
  struct BlockInFlight {
    std::optional<Time> first_sent;
    Time last_sent;               // or when we began to await it
    bool is_fast_resent = false;  // it has been resent since a later result overtook it
  };

  struct Event {
    std::uint64_t seq;
    Time time;
  };

  [[nodiscard]] std::uint64_t end_of_window() const;
  [[nodiscard]] BlockInFlight& flight_of(std::uint64_t seq) {
    return flights_[seq % flights_.size()];
  }
  [[nodiscard]] bool contributes_to(std::uint64_t seq) const;
  [[nodiscard]] Message message(MessageKind kind) const;
  void check_by(Time time) { next_check_ = std::min(next_check_.value_or(time), time); }
  void on_loss_shown(std::uint64_t seq, Time now);

  void send_new(Time now, Outbox& outbox);
  void resend_overtaken(Time now, Outbox& outbox);
  void check_overdue(Time now, Outbox& outbox);
  // Returns when to look at the lowest block again.
  Time check_stall(Time now, Outbox& outbox);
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
  RunSettings terms_;
  CallQueue calls_;
  ResendDelay resend_delay_;
  std::vector<BlockInFlight> flights_;  // by seq modulo the window
  std::uint64_t next_to_send_ = 0;
  Time next_paced_send_;
  std::optional<Time> next_check_;
  std::optional<BlockId> newest_;
  std::optional<Message> pending_;
  std::uint64_t furthest_in_order_ = 0;  // a result that is missing below this one was lost
  // Becomes overtaken_below_ at its time. The delay allows for reordering.
  std::optional<Event> overtaking_;
  std::uint64_t overtaken_below_ = 0;
  std::uint64_t next_overtaken_ = 0;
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
Duration max_resend_delay(const WorkerSetup& setup);

}  // namespace triode
