#include "triode/aggregation/worker/exchange.hpp"

#include <algorithm>
#include <utility>

namespace triode {
namespace {

using namespace std::chrono_literals;

// A chip's threads may finish blocks out of order by this much.
constexpr Duration reordering_by_threads = 20us;
// The interval between requests to resume. Workers restart up to this far apart, which should be
// too little to make one a straggler.
constexpr Duration resume_interval = 1ms;

// A window of results that overflows the host's buffer would only have to be asked for again.
RunSettings fitted_to_host(RunSettings terms, const WorkerSetup& setup) {
  const std::size_t fits = setup.receive_buffer.bytes / datagram_size(Format::full, terms.block);
  terms.window = std::clamp<std::size_t>(fits, 1, terms.window);
  return terms;
}

// A lost contribution should get a second chance before its block ages.
ResendDelay resend_delay_for(const WorkerSetup& setup, const RunSettings& terms) {
  constexpr Duration usual = 5ms;
  const Duration min =
      terms.timeout == Duration{} ? usual : std::clamp<Duration>(terms.timeout / 2, 100us, usual);
  return {min, max_resend_delay(setup)};
}

}  // namespace

Duration max_resend_delay(const WorkerSetup& setup) {
  return std::clamp<Duration>(setup.deadline / 32, 1ms, 250ms);
}

BlockExchange::BlockExchange(const WorkerSetup& setup, Epoch epoch, const RunSettings& terms)
    : setup_{setup},
      epoch_{epoch},
      job_window_{terms.window},
      terms_{fitted_to_host(terms, setup)},
      calls_{terms_, setup.early_results},
      resend_delay_{resend_delay_for(setup, terms)},
      flights_(terms_.window) {}

void BlockExchange::submit(Tensor tensor, CallMode mode, Time now) {
  next_to_send_ = std::min(next_to_send_, calls_.next_seq());  // later ones were only requested
  calls_.submit(tensor, mode, now);
}

bool BlockExchange::on_result(const Datagram& result, Time now) {
  const Message& message = result.message;
  if (message.ranks.empty() || values_in(message.block, terms_.block) != message.value_count)
    return false;
  const std::uint64_t seq = message.block.seq;
  const bool is_furthest = !newest_ || seq > newest_->seq;
  note_progress_of_others(message.block);
  const std::uint64_t lowest = calls_.lowest_missing();
  if (!calls_.accept(result, now)) return is_furthest;

  last_result_ = now;
  // Blocks that packets close finish in order, so a gap means a loss. Timer threads close blocks in
  // any order, so while blocks are ageing a gap justifies a request, but not resending values.
  if (message.aged) ageing_until_ = now + terms_.timeout;
  if (!message.aged && !message.resent && (now >= ageing_until_ || !contributes_to(seq))) {
    furthest_in_order_ = std::max(furthest_in_order_, seq);
  }
  if (message.resent) on_loss_shown(seq, now);
  if (seq < next_to_send_) {
    is_fetching_history_ = message.resent;
    const auto sent = flight_of(seq).first_sent;
    if (sent && message.ranks.contains(setup_.rank)) resend_delay_.on_round_trip(now - *sent);
  }
  if (seq == lowest) {
    resend_delay_.on_progress();
    if (next_check_) check_by(now + (resend_delay_.get() / 2));
  }
  return true;
}

void BlockExchange::on_pending(const Message& pending, Time now) {
  const std::uint64_t seq = pending.block.seq;
  if (seq != calls_.lowest_missing()) return;
  pending_ = pending;
  if (contributes_to(seq) && !pending.ranks.contains(setup_.rank)) on_loss_shown(seq, now);
}

void BlockExchange::on_loss_shown(std::uint64_t seq, Time now) {
  if (!probe_ || probe_->seq != seq) return;
  lost_before_ = probe_->time;
  probe_.reset();
  check_by(now);
}

void BlockExchange::note_progress_of_others(const BlockId& block) {
  if (!newest_ || block.seq > newest_->seq) newest_ = block;
}

void BlockExchange::halt_at(std::uint64_t seq, Time now) {
  halt_ = halt_ ? Event{std::max(halt_->seq, seq), halt_->time} : Event{seq, now};
}

void BlockExchange::on_terms(const RunSettings& terms, Time now) {
  if (terms.stretch <= terms_.stretch || terms.block != terms_.block ||
      terms.values != terms_.values)
    return;
  halt_.reset();
  job_window_ = terms.window;
  terms_ = fitted_to_host(terms, setup_);
  resend_delay_ = resend_delay_for(setup_, terms);
  flights_.assign(terms_.window, {});
  next_to_send_ = calls_.lowest_missing();
  next_paced_send_ = now;
  has_subscribed_ = false;
}

void BlockExchange::ask_to_resume(Time now, Outbox& outbox) {
  if (!halt_ || now < halt_->time) return;
  halt_->time = now + resume_interval;
  Message question = message(MessageKind::resume);
  question.block.seq = calls_.lowest_missing();
  question.block.generation = terms_.stretch;
  outbox.add(setup_.root, question);
}

void BlockExchange::skip_ahead() {
  if (newest_) calls_.skip_past(*newest_, job_window_);
  next_to_send_ = calls_.lowest_missing();
}

std::uint64_t BlockExchange::calls_finished_ahead() const {
  // Results that we had no room for count too: whatever lies a window behind a result has closed.
  const std::uint64_t known_end =
      std::max<std::uint64_t>(newest_ ? newest_->seq + 1 : 0, job_window_);
  const std::uint64_t closed_below = std::max(calls_.lowest_missing(), known_end - job_window_);

  std::int64_t finished = 0;
  for (const std::optional<BlockId>& block : {calls_.last_early_block(), newest_}) {
    if (!block) continue;
    const std::uint64_t start = block->seq - block->index;
    const std::uint64_t end = start + blocks_in(block->tensor_length, terms_.block);
    const std::int64_t earlier_calls =
        static_cast<std::int32_t>(block->generation - calls_.next_generation());
    // Each block between the closed ones and this call could be a call of its own.
    const auto in_doubt = static_cast<std::int64_t>(start - std::min(start, closed_below));
    finished =
        std::max(finished, end <= closed_below ? earlier_calls + 1 : earlier_calls - in_doubt);
  }
  return static_cast<std::uint64_t>(finished);
}

std::optional<RankSet> BlockExchange::awaited_ranks() const {
  if (!pending_ || pending_->block.seq != calls_.lowest_missing()) return std::nullopt;
  return RankSet::first(terms_.workers) - pending_->ranks;
}

void BlockExchange::poll(Time now, Outbox& outbox) {
  if (std::exchange(presence_due_, false)) outbox.add(setup_.root, message(MessageKind::present));
  if (std::exchange(life_due_, false)) outbox.add(setup_.root, message(MessageKind::alive));
  if (!std::exchange(has_subscribed_, true)) subscribe(std::nullopt, outbox);
  ask_to_resume(now, outbox);
  resend_overtaken(now, outbox);
  if (next_check_ && now >= *next_check_) check_overdue(now, outbox);
  send_new(now, outbox);
}

Time BlockExchange::next_poll() const {
  return std::min({next_check_.value_or(Time::max()), overtaking_ ? overtaking_->time : Time::max(),
                   halt_ ? halt_->time : Time::max(),
                   next_to_send_ < end_of_window() ? next_paced_send_ : Time::max()});
}

bool BlockExchange::contributes_to(std::uint64_t seq) const {
  const AllReduceCall* call = calls_.call_for(seq);
  return call != nullptr && call->mode == CallMode::contribute;
}

// The window extends beyond the submitted calls, so that gaps among early results are requested.
std::uint64_t BlockExchange::end_of_window() const {
  const bool seeks_gaps = newest_ && calls_.has_room_for_early_result();
  const std::uint64_t wanted = std::max(calls_.next_seq(), seeks_gaps ? newest_->seq + 1 : 0);
  return std::min({wanted, halt_ ? halt_->seq : wanted, calls_.lowest_missing() + terms_.window});
}

void BlockExchange::send_new(Time now, Outbox& outbox) {
  // A host's timers may be coarser than the pacing gap, so a worker that woke late may send a burst
  // to make up for it. A worker that was idle may not.
  const Time earliest_turn = awaits_pacing_ ? next_paced_send_ : now;
  next_to_send_ = std::max(next_to_send_, calls_.lowest_missing());
  for (const std::uint64_t end = end_of_window(); next_to_send_ < end && now >= next_paced_send_;
       ++next_to_send_) {
    if (calls_.has_result(next_to_send_)) continue;
    // A result that we only listen for will come unasked, unless it is long past.
    const bool is_overtaken = next_to_send_ < overtaken_below_;
    const bool sends = contributes_to(next_to_send_) || is_overtaken || is_fetching_history_;
    if (sends) {
      send(next_to_send_, false, outbox);
      next_paced_send_ = std::max(next_paced_send_, earliest_turn) + terms_.gap;
    }
    flight_of(next_to_send_) = {
        .first_sent = sends && !is_overtaken ? std::optional{now} : std::nullopt,
        .last_sent = now,
        .is_fast_resent = is_overtaken};
    check_by(now + (resend_delay_.get() / 2));
  }
  awaits_pacing_ = next_to_send_ < end_of_window();
}

// Fast retransmit: resends the blocks that a later result has overtaken. It acts almost at once,
// because a short history may soon lose their results.
void BlockExchange::resend_overtaken(Time now, Outbox& outbox) {
  if (overtaking_ && now >= overtaking_->time) {
    overtaken_below_ = overtaking_->seq;
    overtaking_.reset();
  }
  if (!overtaking_ && furthest_in_order_ > std::max(overtaken_below_, calls_.lowest_missing())) {
    overtaking_ = {.seq = furthest_in_order_, .time = now + reordering_by_threads};
  }
  next_overtaken_ = std::max(next_overtaken_, calls_.lowest_missing());
  if (next_overtaken_ >= overtaken_below_) return;
  for (const std::uint64_t end = std::min({overtaken_below_, next_to_send_, end_of_window()});
       next_overtaken_ < end; ++next_overtaken_) {
    if (calls_.has_result(next_overtaken_) || flight_of(next_overtaken_).is_fast_resent) continue;
    if (!resend(next_overtaken_, now, outbox)) return;
    flight_of(next_overtaken_).is_fast_resent = true;
  }
}

// The retransmission timer: resends what is known to be lost or is overdue, and sets the next
// check.
void BlockExchange::check_overdue(Time now, Outbox& outbox) {
  const Duration delay = resend_delay_.get();
  const std::uint64_t lowest = calls_.lowest_missing();
  next_to_send_ = std::min(next_to_send_, end_of_window());
  next_check_.reset();
  for (std::uint64_t seq = lowest; seq < next_to_send_; ++seq) {
    if (calls_.has_result(seq)) continue;
    const BlockInFlight& flight = flight_of(seq);
    const bool is_overtaken = seq < overtaken_below_;
    if (flight.last_sent < lost_before_ || (is_overtaken && now - flight.last_sent >= delay)) {
      if (!resend(seq, now, outbox)) return;
      if (seq == lowest && is_overtaken) resend_delay_.back_off();
    }
    // The minimum of delay / 4 lets blocks that fall due close together share one pass over the
    // window.
    if (is_overtaken) check_by(std::max(flight.last_sent + resend_delay_.get(), now + (delay / 4)));
  }
  if (lowest < next_to_send_ && lowest >= overtaken_below_) check_by(check_stall(now, outbox));
}

// Handles a stall with no evidence of loss. After half the delay, a nudge makes any partial that
// holds our values send them up. After the whole delay, the root is asked, and by then it knows
// whether they were lost.
Time BlockExchange::check_stall(Time now, Outbox& outbox) {
  const std::uint64_t seq = calls_.lowest_missing();
  const Time since = std::max(flight_of(seq).last_sent, last_result_);
  const Duration delay = resend_delay_.get();
  if (now < since + (delay / 2)) return since + (delay / 2);
  if (last_nudge_ <= since) {
    subscribe(seq, outbox);
    last_nudge_ = now;
  }
  const Time due = std::max(since + delay, next_paced_send_);
  if (now < due) return due;
  if (contributes_to(seq)) request(seq, true, outbox);
  resend(seq, now, outbox);
  probe_ = {.seq = seq, .time = now};
  resend_delay_.back_off();
  return now + (resend_delay_.get() / 2);
}

bool BlockExchange::resend(std::uint64_t seq, Time now, Outbox& outbox) {
  if (now < next_paced_send_) {
    check_by(next_paced_send_);
    return false;
  }
  next_paced_send_ = now + terms_.gap;
  send(seq, true, outbox);
  flight_of(seq).last_sent = now;
  return true;
}

// A nudge enlists and subscribes anew, as the cause may be that a switch has restarted.
void BlockExchange::subscribe(std::optional<std::uint64_t> overdue_block, Outbox& outbox) const {
  for (const auto& [kind, node] :
       {std::pair{MessageKind::enlist, terms_.parent}, {MessageKind::subscribe, terms_.feeder}}) {
    if (node == setup_.root) continue;
    Message notice = message(kind);
    notice.ranks = RankSet{setup_.rank};
    notice.block.seq = overdue_block.value_or(0);
    notice.resent = overdue_block.has_value();
    outbox.add(node, notice);
  }
}

void BlockExchange::request(std::uint64_t seq, bool resent, Outbox& outbox) const {
  Message question = message(MessageKind::request);
  question.block.seq = seq;
  question.resent = resent;
  outbox.add(setup_.root, question);
}

void BlockExchange::send(std::uint64_t seq, bool resent, Outbox& outbox) const {
  const AllReduceCall* call = calls_.call_for(seq);
  if (call == nullptr || call->mode == CallMode::listen) {
    request(seq, resent, outbox);
    return;
  }
  Message contribution = message(MessageKind::contribution);
  const BlockId block = call->block(seq);
  contribution.block = block;
  contribution.ranks = RankSet{setup_.rank};
  contribution.value_count = values_in(block, terms_.block).value_or(0);
  contribution.final = block.index + 1 == call->reduction.blocks.size();
  contribution.resent = resent;
  contribution.overflow = call->tensor.overflows(terms_, block.index);
  contribution.values = terms_.values;
  // Only the root can answer, so a block that may need an answer bypasses the partials.
  const Ipv4Address to = resent || seq < overtaken_below_ ? setup_.root : terms_.parent;
  call->tensor.encode(terms_, block.index, outbox.add(to, contribution));
}

Message BlockExchange::message(MessageKind kind) const {
  return {.kind = kind, .job = setup_.job, .source = setup_.rank, .epoch = epoch_};
}

}  // namespace triode
