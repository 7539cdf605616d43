#include "triode/aggregation/worker/exchange.hpp"

#include <algorithm>
#include <utility>

namespace triode {
namespace {

using namespace std::chrono_literals;

// A window of results that overflows the host's buffer would only have to be asked for again.
Terms fitted_to_host(Terms terms, const WorkerSetup& setup) {
  const std::size_t fits = setup.receive_buffer.bytes / datagram_size(Format::full, terms.block);
  terms.window = std::clamp<std::size_t>(fits, 1, terms.window);
  return terms;
}

}  // namespace

Duration longest_resend_delay(const WorkerSetup& setup) {
  return std::clamp<Duration>(setup.deadline / 32, 1ms, 250ms);
}

Exchange::Exchange(const WorkerSetup& setup, Epoch epoch, const Terms& terms)
    : setup_{setup},
      epoch_{epoch},
      job_window_{terms.window},
      terms_{fitted_to_host(terms, setup)},
      calls_{terms_, setup.early_results},
      resend_delay_{
          {.least = shortest_resend_delay(terms.timeout), .most = longest_resend_delay(setup)}},
      flights_(terms_.window) {}

void Exchange::submit(Tensor tensor, Part part, Time now) {
  next_to_send_ = std::min(next_to_send_, calls_.next_seq());  // so far we only asked for those
  calls_.submit(tensor, part, now);
}

bool Exchange::on_result(const Datagram& result, Time now) {
  const Message& message = result.message;
  if (message.ranks.empty() || values_in(message.block, terms_.block) != message.value_count)
    return false;
  const std::uint64_t seq = message.block.seq;
  const bool is_furthest = !newest_ || seq > newest_->seq;
  note_progress_of_others(message.block);
  if (!calls_.accept(result, now)) return is_furthest;

  if (message.resent) note_loss(now);
  if (!message.aged) overtaken_below_ = std::max(overtaken_below_, seq);
  if (seq < next_to_send_) {
    is_fetching_history_ = message.resent;
    const Flight& flight = flights_[seq % flights_.size()];
    if (flight.sent_once) resend_delay_.on_round_trip(now - flight.since);
  }
  return true;
}

void Exchange::on_pending(const Message& pending, Time now) {
  if (pending.block.seq != calls_.lowest_missing()) return;
  pending_ = pending;
  const Call* call = calls_.call_for(pending.block.seq);
  if (call != nullptr && call->part == Part::contribute && !pending.ranks.contains(setup_.rank)) {
    note_loss(now);
  }
}

void Exchange::note_loss(Time now) {
  has_seen_loss_ = true;
  // Answers come in bursts, which can share one pass over the window.
  const Time soon = now + (shortest_resend_delay(terms_.timeout) / 16);
  next_resend_ = std::min(next_resend_.value_or(soon), soon);
}

void Exchange::note_progress_of_others(const BlockId& block) {
  if (!newest_ || block.seq > newest_->seq) newest_ = block;
}

void Exchange::skip_ahead() {
  if (newest_) calls_.skip_past(*newest_, job_window_);
  next_to_send_ = calls_.lowest_missing();
}

std::uint64_t Exchange::calls_finished_ahead() const {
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

std::optional<RankSet> Exchange::holding_us_up() const {
  if (!pending_ || pending_->block.seq != calls_.lowest_missing()) return std::nullopt;
  return RankSet::first(terms_.workers) - pending_->ranks;
}

void Exchange::poll(Time now, Outbox& outbox) {
  if (std::exchange(presence_due_, false)) outbox.add(setup_.root, message(MessageKind::present));
  if (next_resend_ && now >= *next_resend_) resend_overdue(now, outbox);
  if (std::exchange(subscription_due_, false) && terms_.parent != setup_.root) {
    Message subscription = message(MessageKind::subscribe);
    subscription.ranks = RankSet{setup_.rank};
    outbox.add(terms_.parent, subscription);
  }
  send_new(now, outbox);
}

std::optional<Time> Exchange::next_poll() const {
  if (next_to_send_ >= end_of_window()) return next_resend_;
  return std::min(next_paced_send_, next_resend_.value_or(Time::max()));
}

// Beyond our own calls, the window takes in the gaps below results that came early.
std::uint64_t Exchange::end_of_window() const {
  const bool seeks_gaps = newest_ && calls_.has_room_for_early_result();
  const std::uint64_t wanted = std::max(calls_.next_seq(), seeks_gaps ? newest_->seq + 1 : 0);
  return std::min(wanted, calls_.lowest_missing() + terms_.window);
}

void Exchange::send_new(Time now, Outbox& outbox) {
  // A host's timers may be coarser than the gap, so one that woke late makes up for it. One that
  // was idle earns no such credit.
  const Time earliest_turn = awaits_pacing_ ? next_paced_send_ : now;
  next_to_send_ = std::max(next_to_send_, calls_.lowest_missing());
  for (const std::uint64_t end = end_of_window(); next_to_send_ < end && now >= next_paced_send_;
       ++next_to_send_) {
    if (calls_.has_result(next_to_send_)) continue;
    // A result that we only listen for will come unasked, unless it is long past.
    const Call* call = calls_.call_for(next_to_send_);
    const bool sends = is_fetching_history_ || (call != nullptr && call->part == Part::contribute);
    if (sends) {
      send(next_to_send_, false, outbox);
      next_paced_send_ = std::max(next_paced_send_, earliest_turn) + terms_.gap;
    }
    flights_[next_to_send_ % flights_.size()] = {.since = now, .sent_once = sends};
    next_resend_ = std::min(next_resend_.value_or(Time::max()), now + resend_delay_.get());
  }
  awaits_pacing_ = next_to_send_ < end_of_window();
}

// Most often a whole window is overdue because it waits for a straggler, and if every worker sent
// it again they would swamp the root. So with no sign of loss, only the lowest block goes.
void Exchange::resend_overdue(Time now, Outbox& outbox) {
  const Duration delay = resend_delay_.get();
  std::optional<Time> oldest;
  const std::uint64_t end = std::min(next_to_send_, end_of_window());
  for (std::uint64_t seq = calls_.lowest_missing(); seq < end; ++seq) {
    if (calls_.has_result(seq)) continue;
    Flight& flight = flights_[seq % flights_.size()];
    if (now - flight.since >= delay) {
      const bool is_lowest = seq == calls_.lowest_missing();
      flight.sent_once = false;
      if (!is_lowest && !has_seen_loss_ && seq >= overtaken_below_) continue;
      if (now < next_paced_send_) {
        next_resend_ = next_paced_send_;
        return;
      }
      next_paced_send_ = now + terms_.gap;
      if (is_lowest) probe(outbox);
      send(seq, true, outbox);
      flight.since = now;
    }
    oldest = std::min(oldest.value_or(Time::max()), flight.since);
  }
  next_to_send_ = end;
  has_seen_loss_ = false;
  next_resend_.reset();
  // The floor lets blocks that fall due close together share one pass over the window.
  if (oldest) next_resend_ = std::max(*oldest + resend_delay_.get(), now + (delay / 4));
}

// The answer says whether the root had our values for the lowest block, before they came again.
void Exchange::probe(Outbox& outbox) {
  const std::uint64_t seq = calls_.lowest_missing();
  const Call* call = calls_.call_for(seq);
  if (call != nullptr && call->part == Part::contribute) request(seq, true, outbox);
  resend_delay_.back_off();
  subscription_due_ = true;  // our parent may have restarted
}

void Exchange::request(std::uint64_t seq, bool resent, Outbox& outbox) const {
  Message question = message(MessageKind::request);
  question.block.seq = seq;
  question.resent = resent;
  outbox.add(setup_.root, question);
}

void Exchange::send(std::uint64_t seq, bool resent, Outbox& outbox) const {
  const Call* call = calls_.call_for(seq);
  if (call == nullptr || call->part == Part::listen) {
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
  // Only the root can answer, so what may need an answer goes past the partials.
  const Ipv4Address to = resent || is_fetching_history_ ? setup_.root : terms_.parent;
  call->tensor.encode(terms_, block.index, outbox.add(to, contribution));
}

Message Exchange::message(MessageKind kind) const {
  return {.kind = kind, .job = setup_.job, .source = setup_.rank, .epoch = epoch_};
}

}  // namespace triode
