// The threads behind the policy `share`: packet threads answer draws, and a timer thread revokes
// ranks that have fallen silent.
//
// No thread waits for the ledger. A packet thread stores its draw and notes that it is unanswered.
// If another thread has the ledger open, that one answers it before it leaves.
#pragma once

#include "triode/straggler/health.hpp"
#include "triode/straggler/ticket_ledger.hpp"

namespace triode {

class WorkSharing : Pinned {
 public:
  WorkSharing(RootAggregator& root, StragglerClassifier& health);

  void set_patience(double patience) { patience_ = patience; }
  Verdict on_draw(PacketThread& thread, const ReceivedMessage& packet, RunNumber run);
  Seal latest_seal(Thread& thread) const { return thread.read(seal_, 0); }
  void on_close(Thread& thread, const Slot& block);

  [[nodiscard]] const TicketLedger& ledger() const { return ledger_; }

 private:
  struct Queue {
    [[nodiscard]] bool in_use() const { return is_watched || !unanswered.empty(); }

    RankSet unanswered;
    bool is_ledger_open = false;
    bool is_watched = false;  // some rank may be waiting for another
  };

  struct ClosedBlocks {
    RunNumber run;
    std::uint32_t generation = 0;
    std::uint64_t count = 0;
    Time latest;
  };

  void on_tick(Thread& thread);
  // Closes the ledger when no draw is left, or the thread's budget runs low.
  void answer_all(Thread& thread, std::size_t budget);
  void answer(Thread& thread, TicketLedger::Session& session, Rank rank);
  void carry_out_effects(Thread& thread, TicketLedger::Session& session);
  std::uint64_t closed_blocks(Thread& thread, RunNumber run, std::uint32_t generation) const;

  RootAggregator& root_;
  StragglerClassifier& health_;
  double patience_ = 0;
  SharedArray<DrawRecord> draws_;
  SharedArray<Queue> queue_;
  SharedArray<Seal> seal_;
  SharedArray<ClosedBlocks> closed_;
  TicketLedger ledger_{root_, draws_};
};

}  // namespace triode
