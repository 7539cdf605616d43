#include "triode/aggregation/worker/core.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "triode/aggregation/worker/failures.hpp"

namespace triode {

namespace {

void throw_if_refusal(const WorkerSetup& setup, const Datagram& datagram) {
  if (datagram.message.kind != MessageKind::refusal) return;
  if (const auto refusal = Refusal::decode(datagram.values))
    throw refused(setup, datagram.message, *refusal);
}

}  // namespace

void WorkerCore::receive(Bytes datagram, Ecn ecn, Time now) {
  auto parsed = Datagram::parse(datagram);
  if (!parsed) return;
  parsed->ecn = ecn;
  receive(*parsed, now);
}

void WorkerCore::receive(const Datagram& datagram, Time now) {
  if (!datagram.message.is_from_root() || datagram.message.job != setup_.job) return;
  try {
    if (datagram.message.kind == MessageKind::echo) {
      path_.on_echo(datagram.message, now);
      tell_joiner_of_path(now);
    } else if (run_) {
      receive_while_running(*run_, datagram, now);
    } else if (!failure_) {
      receive_while_joining(datagram, now);
    }
  } catch (const WorkerError& error) {
    fail(error);
  }
}

void WorkerCore::receive_while_joining(const Datagram& datagram, Time now) {
  const Message& message = datagram.message;
  if (message.block.seq != setup_.nonce) return;
  throw_if_refusal(setup_, datagram);
  if (message.kind == MessageKind::halt) {
    setup_.root = Halt::decode(datagram.values).value_or(Halt{}).root.value_or(setup_.root);
  }
  const auto offer =
      message.kind == MessageKind::offer ? Offer::decode(message, datagram.values) : std::nullopt;
  if (!offer) return;
  if (setup_.workers != 0 && setup_.workers != offer->terms.workers)
    throw other_size(setup_, offer->terms.workers);
  if (setup_.probes_path) path_.set_job_block(offer->terms.block);
  if (offer->started) {
    const Duration round_trip = joiner_.measure_round_trip(message, now);
    Running& run = run_.emplace(setup_, message.epoch, offer->terms, round_trip, now);
    if (offer->terms.micro_batches != 0) {
      run.tickets = std::make_unique<TicketClient>(setup_, run.exchange, message.block.generation,
                                                   round_trip);
    }
  } else {
    joiner_.on_offer(message, *offer, now);
    tell_joiner_of_path(now);
  }
}

void WorkerCore::tell_joiner_of_path(Time now) {
  if (!setup_.probes_path) return;
  const std::size_t block = path_.block_limit().value_or(max_block(setup_.mtu));
  joiner_.set_max_block(path_.is_settled() ? std::optional{block} : std::nullopt, now);
}

bool WorkerCore::has_use_for_path() const {
  return !run_ || run_->exchange.calls().oldest() != nullptr;
}

// Results are taken even after a failure, so that skipping ahead knows where the others are.
void WorkerCore::receive_while_running(Running& run, const Datagram& datagram, Time now) {
  const Message& message = datagram.message;
  if (message.epoch != run.exchange.epoch() || (run.tickets && failure_)) return;
  run.last_heard = now;
  const bool names_contributors =
      message.kind == MessageKind::result || message.kind == MessageKind::pending;
  if (names_contributors && !message.ranks.contains(setup_.rank) &&
      run.exchange.has_sent(message.block.seq)) {
    path_.recheck(now);
  }
  if (message.kind == MessageKind::result) {
    if (run.exchange.on_result(datagram, now) && run.undecided_step) run.catch_up.on_result(now);
    run.tickets ? run.tickets->advance(now) : collect_finished(run);
  } else if (message.kind == MessageKind::assignment && run.tickets) {
    run.tickets->on_assignment(datagram, now);
  } else if (message.kind == MessageKind::pending) {
    run.exchange.on_pending(message, now);
  } else if (message.kind == MessageKind::challenge) {
    answer_challenge(run, message);
  } else if (message.kind == MessageKind::halt) {
    receive_halt(run, datagram, now);
  } else if (message.kind == MessageKind::offer) {
    if (const auto offer = Offer::decode(message, datagram.values))
      run.exchange.on_terms(offer->terms, now);
  } else if (message.kind == MessageKind::gone) {
    receive_gone(run, datagram, now);
  } else if (message.kind == MessageKind::query) {
    run.exchange.on_query(message.block);
  } else {
    throw_if_refusal(setup_, datagram);
  }
}

// A process may replace its own worker, as a notebook does whose cell runs again.
void WorkerCore::answer_challenge(Running& run, const Message& challenge) const {
  const std::uint64_t process = setup_.nonce >> 32U;
  if (process == 0 || process != challenge.block.seq >> 32U)
    run.exchange.announce_life(run.tickets && !run.tickets->has_state());
}

void WorkerCore::receive_gone(Running& run, const Datagram& datagram, Time now) {
  const auto gone = ResultGone::decode(datagram.values);
  if (!gone || !run.exchange.on_gone(gone->seq, datagram.message.block)) return;
  if (!run.tickets) throw too_much_lag(setup_);
  run.tickets->lose_place(now);
}

void WorkerCore::receive_halt(Running& run, const Datagram& datagram, Time now) {
  const auto halt = Halt::decode(datagram.values);
  if (!halt || halt->stretch < run.exchange.terms().stretch) return;
  // If our settings are from an earlier stretch, we must send nothing more until we get new ones.
  const bool has_terms = halt->stretch == run.exchange.terms().stretch;
  run.exchange.halt_at(
      has_terms ? datagram.message.block.seq : run.exchange.calls().lowest_missing(), now);
  setup_.root = halt->root.value_or(setup_.root);
}

void WorkerCore::poll(Time now, Outbox& outbox) {
  if (failure_) return;
  if (has_use_for_path()) path_.poll(now, outbox);
  if (!run_) {
    if (now >= joiner_.deadline()) {
      fail(diagnose_join(now));
    } else {
      joiner_.poll(now, outbox);
    }
  } else if (Running& run = *run_; now >= call_deadline(run)) {
    fail(diagnose_call(run, now));
  } else {
    decide_on_sitting_out(run, now);
    if (run.tickets) run.tickets->poll(now, outbox);
    run.exchange.poll(now, outbox);
  }
}

std::optional<Time> WorkerCore::next_poll() const {
  if (failure_) return std::nullopt;
  const Time probing = has_use_for_path() ? path_.next_poll().value_or(Time::max()) : Time::max();
  if (!run_) return std::min({joiner_.next_poll(), joiner_.deadline(), probing});
  const Time next = std::min({probing, run_->exchange.next_poll(), call_deadline(*run_),
                              run_->tickets ? run_->tickets->next_poll() : Time::max(),
                              run_->undecided_step ? run_->catch_up.wait_until() : Time::max()});
  return next == Time::max() ? std::nullopt : std::optional{next};
}

void WorkerCore::submit(Tensor tensor, CallMode mode, Time now) {
  Running& run = running_without_tickets();
  tensor.require_suited_to(run.exchange.terms());
  if (failure_) return;
  try {
    run.exchange.submit(tensor, mode, now);
  } catch (const WorkerError& error) {
    fail(error);
    return;
  }

  // If every result came before this call, the root hears nothing from us. A worker that is marked
  // absent and is only slightly late would then stay absent, so it says that it is back.
  const bool had_nothing_to_send =
      run.exchange.calls().lowest_missing() >= run.exchange.calls().next_seq();
  collect_finished(run);
  if (mode == CallMode::contribute && had_nothing_to_send && !run.catch_up.is_late() &&
      !run.exchange.next_call_has_begun()) {
    run.exchange.announce_presence();
  }
}

void WorkerCore::collect_finished(Running& run) {
  while (auto call = run.exchange.calls().take_finished()) {
    run.catch_up.on_finished(*call);
    finished_.push_back(std::move(call->reduction));
  }
}

std::optional<Reduction> WorkerCore::take_finished() {
  if (finished_.empty()) return std::nullopt;
  Reduction reduction = std::move(finished_.front());
  finished_.pop_front();
  return reduction;
}

void WorkerCore::ask_whether_to_sit_out(std::size_t calls_in_step, Time now) {
  Running& run = running_without_tickets();
  if (calls_in_step == 0) throw std::invalid_argument{"a step has at least one call"};
  run.catch_up.on_step_boundary(now, now + setup_.deadline, run.exchange.next_call_has_begun());
  run.undecided_step = calls_in_step;
}

void WorkerCore::decide_on_sitting_out(Running& run, Time now) {
  if (!run.undecided_step) return;
  const bool has_finished = run.exchange.calls_finished_ahead() >= *run.undecided_step;
  if (!has_finished && now < run.catch_up.wait_until()) return;
  run.undecided_step.reset();
  sits_out_ = has_finished;
  if (!has_finished && run.catch_up.was_left_out()) run.exchange.announce_presence();
}

std::uint32_t WorkerCore::skip_ahead() {
  if (!failure_ || failure_->cause() != WorkerError::Cause::too_much_lag) {
    throw std::logic_error{"a worker can skip ahead only after it failed for too much lag"};
  }
  failure_.reset();
  BlockExchange& exchange = running().exchange;
  exchange.skip_ahead();
  return exchange.calls().next_generation();
}

void WorkerCore::draw(Tensor gradient, bool starts_from_rank_0, Time now) {
  TicketClient& client = tickets();
  gradient.require_suited_to(running().exchange.terms());
  if (failure_) return;
  try {
    client.draw(gradient, starts_from_rank_0, now);
  } catch (const WorkerError& error) {
    fail(error);
  }
}

TicketClient& WorkerCore::tickets() {
  if (running().tickets) return *running().tickets;
  throw std::logic_error{
      fmt::format("job {} hands out no tickets; give it policy = \"share\" and its `micro_batches`",
                  setup_.job.value())};
}

WorkerCore::Running& WorkerCore::running_without_tickets() {
  if (!running().tickets) return running();
  throw std::logic_error{
      fmt::format("job {} has the policy `share`, which sums only the micro-batches that it hands "
                  "out; draw tickets, or give the job another policy",
                  setup_.job.value())};
}

WorkerCore::Running& WorkerCore::running() {
  if (!run_) throw std::logic_error{"the worker has not joined"};
  return *run_;
}

Time WorkerCore::call_deadline(const Running& run) const {
  if (run.tickets) return run.tickets->deadline();
  const AllReduceCall* oldest = run.exchange.calls().oldest();
  return oldest == nullptr ? Time::max() : oldest->submitted + setup_.deadline;
}

WorkerError WorkerCore::diagnose_join(Time now) const {
  const auto last_heard = joiner_.last_heard();
  if (!last_heard) return no_switch(setup_);
  return seems_gone(now - *last_heard) ? silent_switch(setup_, now - *last_heard)
                                       : joiner_.diagnosis();
}

WorkerError WorkerCore::diagnose_call(const Running& run, Time now) const {
  if (seems_gone(now - run.last_heard)) return silent_switch(setup_, now - run.last_heard);
  if (run.exchange.is_halted()) return still_halted(setup_);
  const BlockExchange& exchange = run.exchange;
  if (run.tickets && path_.block_limit().value_or(max_full_block) >= exchange.terms().block)
    return run.tickets->has_state() ? step_stalled(setup_, run.tickets->step()) : no_state(setup_);
  const AllReduceCall* oldest = exchange.calls().oldest();
  const std::uint32_t generation =
      oldest != nullptr ? oldest->reduction.generation : exchange.calls().next_generation();
  const auto missing = exchange.awaited_ranks();
  const bool is_unheard = missing && missing->contains(setup_.rank) &&
                          exchange.has_sent(exchange.calls().lowest_missing());
  if (is_unheard || path_.block_limit().value_or(max_full_block) < exchange.terms().block) {
    return blocks_lost(setup_, generation, exchange.terms().block, path_.block_limit());
  }
  return unfinished(setup_, generation, missing);
}

// The worker has asked at least eight times during such a silence.
bool WorkerCore::seems_gone(Duration silence) const {
  return silence >= std::max(8 * max_resend_delay(setup_), setup_.deadline / 4);
}

void WorkerCore::fail(const WorkerError& error) {
  if (!failure_) failure_ = error;
  if (!run_) return;
  run_->exchange.calls().abandon();
  run_->undecided_step.reset();
}

}  // namespace triode
