// A worker's protocol, with no socket, thread or clock of its own.
//
// A driver hands it datagrams and calls, and calls poll() after each of those and at next_poll().
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "triode/aggregation/worker/catch_up.hpp"
#include "triode/aggregation/worker/exchange.hpp"
#include "triode/aggregation/worker/joiner.hpp"
#include "triode/aggregation/worker/path_probe.hpp"
#include "triode/aggregation/worker/ticket_client.hpp"

namespace triode {

class WorkerCore : Pinned {
 public:
  WorkerCore(const WorkerSetup& setup, Time now) : setup_{setup}, joiner_{setup_, now} {}

  void receive(Bytes datagram, Ecn ecn, Time now);
  // For simulation, where a tensor may have only a length, and its results then need no values.
  void receive(const Datagram& datagram, Time now);
  void poll(Time now, Outbox& outbox);
  [[nodiscard]] std::optional<Time> next_poll() const;

  // Null until the run has started. The window is the one that this worker uses.
  [[nodiscard]] const RunSettings* terms() const {
    return run_ ? &run_->exchange.terms() : nullptr;
  }
  // Once this is set, no call that has not finished ever will, and their tensors are left alone.
  [[nodiscard]] const std::optional<WorkerError>& failure() const { return failure_; }

  // Once this is true, the driver must send each datagram by itself.
  [[nodiscard]] bool must_not_merge() const { return path_.loses_merged_sends(); }

  [[nodiscard]] double congestion_window() const {
    return run_ ? run_->exchange.congestion_window() : 0;
  }
  [[nodiscard]] std::uint64_t results_taken() const {
    return run_ ? run_->exchange.calls().results_taken() : 0;
  }
  [[nodiscard]] ByteSize early_bytes() const {
    return run_ ? run_->exchange.calls().early_bytes() : ByteSize{};
  }
  void fail(const WorkerError& error);

  // The rest may be called once the run has started.

  // The tensor must last until its Reduction is taken, or there is a failure.
  void submit(Tensor tensor, CallMode mode, Time now);
  std::optional<Reduction> take_finished();

  // Between steps, a caller asks whether to sit out the next. The answer may take a while.
  void ask_whether_to_sit_out(std::size_t calls_in_step, Time now);
  std::optional<bool> take_whether_to_sit_out() { return std::exchange(sits_out_, std::nullopt); }

  // Recovers from too much lag, and returns the generation of the next call.
  std::uint32_t skip_ahead();

  // A job that shares work takes these, in place of the five above. See TicketClient.
  void draw(Tensor gradient, bool starts_from_rank_0, Time now);
  void give_state(std::vector<std::uint8_t> bytes) { tickets().give_state(std::move(bytes)); }
  std::optional<Turn> take_turn() {
    return run_ && run_->tickets && !failure_ ? run_->tickets->take_turn() : std::nullopt;
  }
  [[nodiscard]] bool is_transferring_state() const {
    return run_ && run_->tickets && run_->tickets->is_transferring_state();
  }

 private:
  struct Running {
    Running(const WorkerSetup& setup, Epoch epoch, const RunSettings& terms, Duration round_trip,
            Time now)
        : exchange{setup, epoch, terms, round_trip},
          catch_up{setup.rank, terms.timeout, now},
          last_heard{now} {}

    BlockExchange exchange;
    StragglerCatchUp catch_up;
    std::unique_ptr<TicketClient> tickets;  // if the job shares work
    Time last_heard;
    std::optional<std::size_t> undecided_step;  // calls in the step that we may sit out
  };

  Running& running();
  Running& running_without_tickets();
  TicketClient& tickets();
  void answer_challenge(Running& run, const Message& challenge) const;
  void receive_gone(Running& run, const Datagram& datagram, Time now);
  void receive_while_joining(const Datagram& datagram, Time now);
  void receive_while_running(Running& run, const Datagram& datagram, Time now);
  void receive_halt(Running& run, const Datagram& datagram, Time now);
  void tell_joiner_of_path(Time now);
  [[nodiscard]] bool has_use_for_path() const;
  void collect_finished(Running& run);
  void decide_on_sitting_out(Running& run, Time now);
  [[nodiscard]] Time call_deadline(const Running& run) const;  // Time::max() if there is no call
  [[nodiscard]] WorkerError diagnose_join(Time now) const;
  [[nodiscard]] WorkerError diagnose_call(const Running& run, Time now) const;
  [[nodiscard]] bool seems_gone(Duration silence) const;

  WorkerSetup setup_;
  JoinClient joiner_;
  PathProbe path_{setup_};
  std::optional<Running> run_;
  std::deque<Reduction> finished_;
  std::optional<bool> sits_out_;
  std::optional<WorkerError> failure_;
};

}  // namespace triode
