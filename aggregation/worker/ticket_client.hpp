// A worker's side of the policy `share`: it draws tickets, and all-reduces once the root has sealed
// the step.
//
// The caller and the client take turns with the gradient. While the caller computes, the client
// sends nothing, and the root takes a long silence for a stall. While the caller waits, the client
// keeps drawing. The sums go to a buffer of their own, because a new seal needs the gradient again.
#pragma once

#include "triode/aggregation/wire/tickets.hpp"
#include "triode/aggregation/worker/exchange.hpp"
#include "triode/aggregation/worker/state_transfer.hpp"
#include "triode/aggregation/worker/ticket.hpp"

namespace triode {

// What the caller is to do before it draws again.
struct Turn {
  enum class Kind : std::uint8_t {
    compute,     // add the ticket's gradient
    apply,       // the step is over, and the gradient is the sum over all its tickets
    save_state,  // and hand it to give_state()
    load_state,  // the next step is then the ticket's
  };

  Kind kind = Kind::compute;
  Ticket ticket;  // its step is always set
  Reduction reduction;
  std::vector<std::uint8_t> state;
};

class TicketClient : Pinned {
 public:
  // A worker of a later incarnation than 0 has joined a running job, and lacks its state.
  TicketClient(const WorkerSetup& setup, BlockExchange& exchange, std::uint32_t incarnation,
               Duration round_trip);

  // Ends the caller's turn. Only the first call heeds `starts_from_rank_0`. Misuse is a
  // std::logic_error.
  void draw(Tensor gradient, bool starts_from_rank_0, Time now);
  void give_state(std::vector<std::uint8_t> bytes);
  std::optional<Turn> take_turn() { return std::exchange(turn_, std::nullopt); }

  void on_assignment(const Datagram& datagram, Time now);
  // Call this after each result.
  void advance(Time now);
  // Results that we need have left the root's history.
  void lose_place(Time now);
  void poll(Time now, Outbox& outbox);

  [[nodiscard]] Time next_poll() const { return is_waiting_ ? next_draw_ : Time::max(); }
  // It runs from the last sign that the job is getting on.
  [[nodiscard]] Time deadline() const {
    return is_waiting_ ? last_progress_ + setup_.deadline : Time::max();
  }
  [[nodiscard]] bool has_state() const { return has_state_; }
  [[nodiscard]] bool is_transferring_state() const { return phase_ != Phase::gradients; }
  [[nodiscard]] std::uint64_t step() const { return step_; }

 private:
  enum class Phase : std::uint8_t { gradients, state_size, state, rejoining };

  // What is known of the all-reduce in progress.
  struct Round {
    BlockId block;  // its first
    Tensor sums;
    std::optional<Tensor> state;  // what we send in a transfer
    bool is_submitted = false;
  };

  Round& begin_round(Time now);
  void conclude_round(AllReduceCall call, Time now);
  void conclude_transfer(Time now);
  void take_ticket(Round& round, const Assignment& assignment);
  void take_seal(Round& round, const Message& seal, Time now);
  void take_answer_to_rejoin(const Message& message, const Assignment& assignment, Time now);
  void encode_state(Round& round, const SavedState& saved);
  void submit(Round& round, Time now);
  void end_waiting(Turn turn);
  void draw_soon(Time now) { next_draw_ = last_change_ = now; }

  const WorkerSetup& setup_;
  BlockExchange& exchange_;
  std::uint32_t incarnation_;
  Duration min_draw_interval_;
  Phase phase_ = Phase::gradients;
  std::optional<Round> round_;
  std::optional<Tensor> gradient_;
  std::optional<Turn> turn_;
  std::optional<SavedState> saved_;
  std::optional<RankSet> seal_to_announce_;
  TensorBuffer step_sums_;
  TensorBuffer state_sums_;
  TensorBuffer state_sent_;
  std::size_t state_length_ = 0;
  std::uint64_t step_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t newest_version_ = 0;
  std::uint32_t draws_ = 0;
  std::uint32_t earliest_transfer_ = 0;  // that we could take; zero until the root has answered
  Time next_draw_;
  Time last_change_;
  Time last_progress_;
  bool is_waiting_ = false;  // the caller is
  bool has_state_ = true;
  bool owes_state_ = false;
};

}  // namespace triode
