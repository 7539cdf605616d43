// The root of one job: the only node that makes results.
//
// Open blocks live in a small ring of slots, each with a row of sums. A closed block's result
// moves to a much longer ring, the history, from which a worker that missed it can have it again.
#pragma once

#include <concepts>
#include <memory>
#include <optional>

#include "triode/aggregation/roles/handover.hpp"
#include "triode/aggregation/roles/history_guard.hpp"
#include "triode/aggregation/roles/rerun_detector.hpp"

namespace triode {

struct JobCounters {
  std::uint64_t blocks = 0;
  std::uint64_t degraded_blocks = 0;
  std::uint64_t aged_blocks = 0;
  std::uint64_t overflowed_blocks = 0;
  std::uint64_t values = 0;  // in all results, each counted once
};

struct MishapCounters {
  std::uint64_t discarded_blocks = 0;  // opened, and given up with no result
  std::uint64_t results_repeated = 0;
};

// With a smaller budget, a thread could be stopped while it holds a slot or the lock on pending
// joins. The worst case retries a busy slot, and then makes a result for the largest job.
inline constexpr std::size_t min_xtxn_budget = 4096;

class RootAggregator : Pinned {
 public:
  RootAggregator(Chip& chip, const SwitchAddress& address, const Bridge& bridge,
                 const JobSettings& job);

  Verdict on_message(PacketThread& thread, ReceivedMessage& packet);

  // Stops the job's timers, and frees its tables' names.
  void close();

  // For a new plan: see RootHandover.
  DrainStatus halt(Duration patience) { return handover_.halt(slots_, patience, *hooks_); }
  void resume() { handover_.resume(); }
  void take_over(const HandoverState& handover) { handover_.take_over(handover, *hooks_); }

  // For policies.

  // The job's own section of the switch.
  [[nodiscard]] Chip& chip() { return chip_; }

  void set_hooks(std::unique_ptr<RootHooks> hooks) { hooks_ = std::move(hooks); }
  [[nodiscard]] const RankSet& everyone() const { return everyone_; }
  [[nodiscard]] const SharedArray<Slot>& slots() const { return slots_; }

  bool is_running(Thread& thread, RunNumber run) {
    return membership_.running(thread, run).has_value();
  }
  Run current_run(Thread& thread) { return membership_.current_run(thread); }
  // The first block of the run that this root sums.
  std::uint64_t first_seq(Thread& thread, const Run& run) {
    return handover_.stretch_of(thread, run).first_seq;
  }
  [[nodiscard]] const MessageSender& sender() const { return sender_; }
  void send_to(Thread& thread, Rank rank, const MessageSender::EncodedMessage& encoded) {
    membership_.send_to(thread, RankSet{rank}, encoded);
  }
  // Returns the slot's block if it is open. A block left behind by an ended run is discarded
  // instead.
  std::optional<Slot> open_block(Thread& thread, std::size_t slot);

  // Closes the slot's block as aged, if it is open and `is_due` says so, and then returns it.
  // `is_due` runs inside the XTXN that seals the block, and may change the flags for sweeps.
  template <std::predicate<Slot&> IsDue>
  std::optional<Slot> close_if(Thread& thread, std::size_t slot, const IsDue& is_due) {
    std::optional<Slot> sealed;
    const bool is_finisher = thread.update(slots_, slot, [&](Slot& block) {
      if (block.state != Slot::State::open || !is_due(block)) return false;
      block.aged = true;
      sealed = block;
      return block.seal();
    });
    if (sealed && is_finisher) finish(thread, slot, *sealed);
    return sealed;
  }

  // For reports.

  [[nodiscard]] const JobSettings& job() const { return job_; }
  [[nodiscard]] const JobLayout& layout() const { return layout_; }
  [[nodiscard]] JobCounters counters() const { return totals_.inspect(0).counters; }
  [[nodiscard]] MishapCounters mishaps() const { return mishaps_.inspect(0); }
  [[nodiscard]] std::size_t open_blocks() const;
  [[nodiscard]] std::size_t runs_started() const { return latest_run().number.value(); }
  [[nodiscard]] Run latest_run() const { return membership_.latest_run(); }

 private:
  // One record, so that a result costs one XTXN for both.
  struct Totals {
    JobCounters counters;
    RunNumber run;
    std::uint64_t end_of_closed = 0;    // one beyond the furthest block that has a result
    std::uint64_t end_of_complete = 0;  // the same, of those that every worker is in
  };

  // A sealed block whose result waits for room in the history.
  struct Held {
    [[nodiscard]] bool in_use() const { return is_held; }

    bool is_held = false;
  };

  [[nodiscard]] std::size_t position_of(const BlockId& block) const {
    return job_.format == Format::plain ? block.index : block.seq;
  }
  [[nodiscard]] bool is_degraded(const Slot& block) const {
    return block.contributors != everyone_ && !job_.shares_work();
  }
  Verdict on_control(PacketThread& thread, ReceivedMessage& packet, const Run& run);
  Verdict on_probe(PacketThread& thread, const ReceivedMessage& probe) const;
  Verdict on_block(PacketThread& thread, ReceivedMessage& packet, const Run& run);
  Verdict on_shared_contribution(PacketThread& thread, ReceivedMessage& packet, const Run& run,
                                 std::uint64_t first_seq);
  // The block closes once it holds `awaited`.
  Verdict on_contribution(PacketThread& thread, const ReceivedMessage& packet, const Run& run,
                          std::uint64_t first_seq, const RankSet& awaited);
  bool is_from_rerun(Thread& thread, const ReceivedMessage& packet, const Run& run,
                     const Slot& seen);
  void vacate(Thread& thread, std::size_t slot, const Slot& seen);
  void note_waiting(Thread& thread, const Message& nudge, const Run& run);
  Verdict on_request(PacketThread& thread, const ReceivedMessage& packet, const Run& run);
  void add(PacketThread& thread, std::size_t slot, const Slot& claimed,
           const ReceivedMessage& packet, const RankSet& awaited);
  void finish(Thread& thread, std::size_t slot, Slot block);
  bool has_room_in_history(Thread& thread, const Slot& block, const Run& run);
  bool release(Thread& thread, std::size_t slot);
  void on_progress(Thread& thread, const Message& progress, const Run& run);
  void account_for(Thread& thread, const Slot& block, const Run& run);
  void report_losses(Thread& thread, std::uint64_t first_seq, const Slot& later, const Run& run);
  void free_delivered_result(Thread& thread, std::uint64_t seq_sent_by_all, const Run& run);

  Verdict repeat_result(Thread& thread, const ReceivedMessage& packet, const Run& run,
                        const Slot& newer);
  Verdict refuse_mismatch(Thread& thread, const Message& contribution, const Run& run,
                          const Slot& block);
  void answer_pending(Thread& thread, const ReceivedMessage& packet, const RankSet& contributors);
  void answer_gone(Thread& thread, const ReceivedMessage& packet, const BlockId& newer);
  [[nodiscard]] Message result_of(const Slot& block, const Run& run) const;

  JobSettings job_;
  JobLayout layout_;
  Chip chip_;
  std::string span_name_;
  RankSet everyone_;
  MessageSender sender_;
  RunMembership membership_;
  SharedArray<Slot> slots_;
  SumTable sums_;
  PayloadTable<Slot> history_;
  SharedArray<Totals> totals_;
  SharedArray<MishapCounters> mishaps_;
  SharedArray<Held> held_;
  HistoryGuard guard_{chip_, job_, layout_, sender_, membership_};
  std::optional<RerunDetector> fingerprints_;  // in a plain job
  RootHandover handover_{chip_, job_, sender_, membership_};
  std::unique_ptr<RootHooks> hooks_ = std::make_unique<RootHooks>();
};

}  // namespace triode
