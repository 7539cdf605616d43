// The rules by which a root hands out a step's micro-batches, takes them back, and seals the step.
//
// A round is one all-reduce: a step, or half of a state transfer. Each of its tickets is free, or
// held by one rank, which has computed it or is doing so. When all are finished, the ledger seals
// the round. Revoking a rank frees all of its tickets, and a new seal follows.
#pragma once

#include <array>

#include "triode/aggregation/roles/root.hpp"
#include "triode/aggregation/wire/tickets.hpp"

namespace triode {

// A rank's latest draw.
struct DrawRecord {
  BlockId block;  // the first of the round
  Draw draw;
  Time heard;
  RunNumber run;
};

class TicketLedger : Pinned {
 public:
  // Until a micro-batch has been timed.
  static constexpr Duration first_patience = std::chrono::seconds{10};
  // A worker that is not computing draws at least every 10 ms.
  static constexpr Duration max_silence_when_idle = std::chrono::milliseconds{100};

  struct Round {
    BlockId block;              // its first, with the attempt of its latest seal
    std::uint64_t end_seq = 0;  // zero before this root's first round
    std::uint64_t version = 0;
    RunNumber run;
    std::uint16_t free = 0;
    std::uint16_t unfinished = 0;
    std::uint16_t seals = 0;
    bool transfers_state = false;
  };

  // What lasts from round to round.
  struct History {
    Duration usual{};       // a micro-batch's time; zero until one has been timed
    BlockId last_transfer;  // its first block
    bool state_is_wanted = false;
  };

  struct Answer {
    Assignment assignment;
    BlockId block;
    RankSet revoked;  // with a ticket
  };

  // The ledger takes many XTXNs, so only one thread at a time may have it open.
  class Session;

  TicketLedger(RootAggregator& root, SharedArray<DrawRecord> draws);

  // For reports.
  [[nodiscard]] Round round() const { return round_.inspect(0); }
  [[nodiscard]] Duration usual_time() const { return history_.inspect(0).usual; }
  [[nodiscard]] std::uint64_t tickets(Rank taker, Rank owner) const {
    return handed_out_.inspect((taker.value() * workers_) + owner.value());
  }
  [[nodiscard]] std::uint64_t revocations(Rank rank) const {
    return revocations_.inspect(rank.value());
  }

 private:
  // One rank's part in the round.
  struct Account {
    std::uint64_t version = 0;  // of its latest ticket
    Time granted;
    std::uint32_t incarnation = 0;
    Rank owner;
    std::uint16_t held = 0;
    std::uint8_t index = 0;
    bool is_computing = false;
  };

  // A byte for each of one owner's tickets.
  using PerTicket = std::array<std::uint8_t, max_micro_batches>;

  RootAggregator& root_;
  std::size_t workers_;
  SharedArray<DrawRecord> draws_;
  SharedArray<Round> round_;
  SharedArray<History> history_;
  SharedArray<Account> accounts_;
  SharedArray<PerTicket> holders_;  // the rank plus one, or zero if the ticket is free
  SharedArray<PerTicket> strikes_;  // how often the ticket's holder stalled on it
  SharedArray<RankSet> revoked_;    // in this round
  SharedArray<Duration> speeds_;    // each rank's own usual time
  SharedArray<std::uint64_t> handed_out_;
  SharedArray<std::uint64_t> revocations_;
};

class TicketLedger::Session : Pinned {
 public:
  // What the ledger's user must do for it.
  struct Effects {
    std::optional<Seal> seal;   // to publish
    RankSet stragglers;         // who were revoked, or gave up a quarter of their tickets
    bool wakes_others = false;  // the answer to a rank that waits may have changed
  };

  // `patience` is in units of the usual micro-batch.
  Session(TicketLedger& ledger, Thread& thread, double patience);
  // Stores the changes.
  void close();

  // `closed_blocks` gives the number of results that a generation has.
  Answer answer(Rank rank, const DrawRecord& record,
                const std::function<std::uint64_t(std::uint32_t generation)>& closed_blocks);
  // The ranks that have asked of late, and could take a ticket.
  RankSet idle_ranks();
  void revoke_if_silent(Rank rank, Time last_result);

  Effects take_effects() { return std::exchange(effects_, {}); }
  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] const Round& round() const { return round_; }
  // The walks over all ranks so far, each of at most three XTXNs a rank.
  [[nodiscard]] std::size_t walks() const { return walks_; }

 private:
  [[nodiscard]] std::size_t owners() const { return round_.transfers_state ? 1 : ledger_.workers_; }
  [[nodiscard]] std::size_t tickets_each() const {
    return round_.transfers_state ? 1 : ledger_.root_.job().micro_batches;
  }
  [[nodiscard]] std::size_t free_in(const PerTicket& holders) const;
  Answer answer_rejoin(const DrawRecord& record, Answer reply);
  bool begin_round(const DrawRecord& record);
  void finish_ticket(Rank rank, Account& account, Time finished);
  void seal();
  bool should_leave_to_faster(Rank rank);
  void grant(Rank rank, Account& account);
  Rank owner_to_take_from(Rank rank);
  void revoke(Rank rank, Account& account);
  Duration patience_for(const Account& account);

  TicketLedger& ledger_;
  Thread& thread_;
  double patience_;
  Run run_;
  Round round_;
  History history_;
  Effects effects_;
  std::size_t walks_ = 0;
};

}  // namespace triode
