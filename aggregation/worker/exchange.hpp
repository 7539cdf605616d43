// A worker's sending and receiving of blocks in one run: the window, pacing and retransmission.
#pragma once

#include <optional>
#include <vector>

#include "triode/aggregation/worker/calls.hpp"
#include "triode/aggregation/worker/congestion_window.hpp"
#include "triode/aggregation/worker/loss_detector.hpp"
#include "triode/aggregation/worker/setup.hpp"

namespace triode {

// A block's values are sent again only when the root has said that it lacks them. An overdue result
// is only asked for, since it is more likely to be waiting for another worker.
class BlockExchange : Pinned {
 public:
  // `round_trip` is the one that joining took.
  BlockExchange(const WorkerSetup& setup, Epoch epoch, const RunSettings& terms,
                Duration round_trip);

  // These two throw a WorkerError on meeting a tensor of another length.
  void submit(Tensor tensor, CallMode mode, Time now);
  // Returns whether the result was the furthest yet, or filled a gap.
  bool on_result(const Datagram& result, Time now);
  void on_pending(const Message& pending, Time now);
  // Returns whether we needed the result, which has left the root's history.
  bool on_gone(std::uint64_t seq, const BlockId& recent);
  // The root asks how far we are, as it wants to close `block`.
  void on_query(const BlockId& block);
  // Sends no block from `seq` on, and keeps asking to resume, until on_terms() brings new settings.
  void halt_at(std::uint64_t seq, Time now);
  void on_terms(const RunSettings& terms, Time now);
  [[nodiscard]] bool is_halted() const { return halt_.has_value(); }

  void poll(Time now, Outbox& outbox);
  [[nodiscard]] Time next_poll() const;  // Time::max() if nothing is due

  // Tells the root, at the next poll, to wait for us again.
  void announce_presence() { presence_due_ = true; }
  // Answers a challenge, at the next poll.
  void announce_life(bool lacks_state) { life_due_ = lacks_state ? own_rank_ : RankSet{}; }
  // Skips every call that the others are known to have begun.
  void skip_ahead();
  // These two are for `share`. A new source sends every block that still lacks a result again.
  void set_source(const std::optional<Tensor>& source, std::uint16_t attempt);
  void restart_at(const BlockId& block);

  [[nodiscard]] Message message(MessageKind kind) const;
  [[nodiscard]] CallQueue& calls() { return calls_; }
  [[nodiscard]] const CallQueue& calls() const { return calls_; }
  [[nodiscard]] Epoch epoch() const { return epoch_; }
  [[nodiscard]] const RunSettings& terms() const { return terms_; }
  // The blocks that it may have in the network now.
  [[nodiscard]] double congestion_window() const {
    return is_responsive() ? window_.size() : static_cast<double>(terms_.window);
  }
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
  using State = Scoreboard::State;

  struct Event {
    std::uint64_t seq;
    Time time;
  };

  [[nodiscard]] bool is_responsive() const { return terms_.congestion == CongestionControl::ecn; }
  [[nodiscard]] std::uint64_t end_of_window() const;
  [[nodiscard]] bool contributes_to(std::uint64_t seq) const;
  void note_progress_of_others(const BlockId& block);
  [[nodiscard]] bool have_results_stopped(Time sent, Time now) const;
  void learn_from(const Datagram& result, Time now);
  void time_answer(const Scoreboard::Entry& entry, Time now);
  // Forgets that any block from `seq` on was sent.
  void rewind(std::uint64_t seq);

  // Whether the windows allow these now, if the pacing does.
  [[nodiscard]] bool may_resend() const;
  [[nodiscard]] bool may_send_new() const;
  [[nodiscard]] bool may_ask() const;
  [[nodiscard]] Duration gap_for_repairs() const;
  void expire_timers(Time now);
  void send_blocks(Time now, Outbox& outbox);
  // Returns whether it sent anything.
  bool begin_block(std::uint64_t seq, Time now, Outbox& outbox);
  void ask_about_overdue(Time now, Outbox& outbox);
  [[nodiscard]] Time retry_time(std::uint64_t seq, Time now) const;
  void report_progress(Outbox& outbox);
  void subscribe(std::optional<std::uint64_t> overdue_block, Outbox& outbox) const;
  void ask_to_resume(Time now, Outbox& outbox);
  void request(std::uint64_t seq, bool resent, Outbox& outbox) const;
  // Sends our values for the block, or else a request for its result.
  void send(std::uint64_t seq, bool resent, Outbox& outbox);

  const WorkerSetup& setup_;
  RankSet own_rank_{setup_.rank};
  Epoch epoch_;
  std::size_t job_window_;
  RunSettings terms_;
  CallQueue calls_;
  RoundTrips round_trips_;
  // With no congestion control, it limits only resends. Otherwise they would be lost in their turn.
  CongestionWindow window_;
  Scoreboard board_{terms_.window};
  LossDetector detector_;
  std::uint64_t next_to_send_ = 0;
  std::uint64_t progress_reported_ = 0;
  Time next_paced_send_;
  Time next_question_;
  std::optional<BlockId> newest_;
  std::optional<Message> pending_;
  std::optional<Time> last_result_;
  Time last_wait_for_others_;  // blocks from before it tell nothing of the round trip
  Time ageing_until_;
  std::optional<Event> halt_;  // with the time at which to ask again
  bool has_subscribed_ = false;
  bool awaits_pacing_ = false;
  bool is_fetching_history_ = false;
  bool last_result_was_marked_ = false;
  bool echo_due_ = false;
  bool presence_due_ = false;
  std::optional<RankSet> life_due_;  // the ranks of an `alive` that is yet to be sent
  bool progress_due_ = false;
  bool has_reported_no_room_ = false;
};

// The longest that a worker waits before it asks again.
Duration max_resend_delay(const WorkerSetup& setup);

}  // namespace triode
