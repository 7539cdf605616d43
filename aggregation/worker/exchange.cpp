#include "triode/aggregation/worker/exchange.hpp"

#include <algorithm>
#include <utility>

namespace triode {
namespace {

using namespace std::chrono_literals;

// Questions are small, so even the narrowest window allows a few.
constexpr std::size_t min_questions = 4;
// The interval between requests to resume. Workers restart up to this far apart, which should be
// too little to make one a straggler.
constexpr Duration resume_interval = 1ms;

// A window of results that overflows the host's buffer would only have to be asked for again.
RunSettings fitted_to_host(RunSettings terms, const WorkerSetup& setup) {
  const std::size_t fits = setup.receive_buffer.bytes / datagram_size(Format::full, terms.block);
  terms.window = std::clamp<std::size_t>(fits, 1, terms.window);
  return terms;
}

// Joining's packets are small, so a block takes longer, by its time on each link.
Duration first_guess(const RunSettings& terms, Duration joining) {
  constexpr int links = 8;
  return std::max<Duration>(joining + (links * terms.gap), 1ns);
}

LossDetector detector_for(const WorkerSetup& setup, const RunSettings& terms) {
  return {{.min_delay = std::max<Duration>(setup.timer_slack, 2 * terms.gap),
           .max_delay = max_resend_delay(setup)},
          terms.parent != setup.root || terms.feeder != setup.root};
}

}  // namespace

Duration max_resend_delay(const WorkerSetup& setup) {
  return std::clamp<Duration>(setup.deadline / 32, 1ms, 250ms);
}

BlockExchange::BlockExchange(const WorkerSetup& setup, Epoch epoch, const RunSettings& terms,
                             Duration round_trip)
    : setup_{setup},
      epoch_{epoch},
      job_window_{terms.window},
      terms_{fitted_to_host(terms, setup)},
      calls_{terms_, setup.early_results},
      round_trips_{first_guess(terms, round_trip)},
      window_{terms_, round_trip},
      detector_{detector_for(setup, terms)} {}

void BlockExchange::submit(Tensor tensor, CallMode mode, Time now) {
  if (last_result_ && calls_.oldest() == nullptr)
    window_.on_idle(now - *last_result_, round_trips_);
  rewind(calls_.next_seq());  // later ones were only requested
  calls_.submit(tensor, mode, now);
  progress_due_ = progress_due_ || has_reported_no_room_;
}

void BlockExchange::rewind(std::uint64_t seq) {
  for (; next_to_send_ > seq; --next_to_send_) board_.move(next_to_send_ - 1, State::done);
  detector_.rewind(seq);
}

bool BlockExchange::on_result(const Datagram& result, Time now) {
  const Message& message = result.message;
  if (message.ranks.empty() || values_in(message.block, terms_.block) != message.value_count)
    return false;
  const std::uint64_t seq = message.block.seq;
  const bool is_furthest = !newest_ || seq > newest_->seq;
  note_progress_of_others(message.block);
  if (!calls_.accept(result, now)) return is_furthest;

  // Timer threads close blocks in any order, so while blocks are ageing a gap means nothing.
  if (message.aged) ageing_until_ = now + terms_.timeout;
  if (!message.aged && !message.resent && (now >= ageing_until_ || !contributes_to(seq)))
    detector_.on_result_in_order(seq);
  detector_.on_new_result(now);
  learn_from(result, now);
  if (seq < next_to_send_) is_fetching_history_ = message.resent;
  board_.move(seq, State::done);
  last_result_ = now;

  // The root learns nothing from our blocks if it goes on without them.
  if (!message.ranks.contains(setup_.rank) &&
      calls_.lowest_missing() > progress_reported_ + (job_window_ / 4)) {
    progress_due_ = true;
  }
  return true;
}

void BlockExchange::learn_from(const Datagram& result, Time now) {
  const Message& message = result.message;
  const Scoreboard::Entry* entry = board_.find(message.block.seq);
  const bool was_sent = entry != nullptr && entry->was_sent && message.ranks.contains(setup_.rank);
  if (message.resent) {
    if (entry != nullptr) time_answer(*entry, now);
    detector_.on_loss(message.block.seq);
    if (was_sent) window_.on_loss(entry->last_sent, round_trips_, now);
  } else if (was_sent && entry->state == State::fresh && !message.aged &&
             entry->since > last_wait_for_others_) {
    round_trips_.on_sample(entry->since, now);
  }
  window_.on_result(message, board_.in_flight(), round_trips_);
  // A mark on the way down goes back to the root, and reaches every worker with a later result. The
  // burst in which timer threads close a window's blocks is no congestion of the workers' making.
  last_result_was_marked_ = result.ecn == Ecn::congestion && now >= ageing_until_;
  echo_due_ = echo_due_ || last_result_was_marked_;
}

void BlockExchange::on_pending(const Message& pending, Time now) {
  const std::uint64_t seq = pending.block.seq;
  if (seq == calls_.lowest_missing()) pending_ = pending;
  const Scoreboard::Entry* entry = board_.find(seq);
  // In any other state, this may be older than our last resend.
  if (entry == nullptr || entry->state == State::lost || entry->state == State::resent) return;
  if (contributes_to(seq) && pending.block.attempt != calls_.call_for(seq)->attempt) return;
  if (!pending.degraded) time_answer(*entry, now);
  if (contributes_to(seq) && !pending.ranks.contains(setup_.rank)) {
    board_.move(seq, State::lost);
    detector_.on_loss(seq);
    window_.on_loss(entry->last_sent, round_trips_, now);
  } else if (entry->state == State::asked) {
    board_.move(seq, State::waiting, entry->due);
  } else if (pending.degraded) {
    board_.move(seq, State::waiting, retry_time(seq, now));
  } else if (entry->state == State::fresh && have_results_stopped(entry->since, now)) {
    last_wait_for_others_ = now;
  }
}

// After a second question, the answer could be to either.
void BlockExchange::time_answer(const Scoreboard::Entry& entry, Time now) {
  if (entry.state != State::asked || entry.unanswered != 1) return;
  round_trips_.on_answer(now - entry.last_asked);
  // With no congestion control, only the back-off keeps questions from flooding a slow link.
  if (terms().congestion != CongestionControl::none) round_trips_.end_back_off();
}

// While results still come, a wait for another worker is a wait in that worker's queue. It must
// count in our round trip too, or our windows would drift apart.
bool BlockExchange::have_results_stopped(Time sent, Time now) const {
  return last_result_ <= sent ||
         now - last_result_.value_or(now) > std::max<Duration>(2 * round_trips_.longest(), 1ms);
}

bool BlockExchange::on_gone(std::uint64_t seq, const BlockId& recent) {
  note_progress_of_others(recent);
  board_.move(seq, State::done);
  return calls_.on_gone(seq);
}

void BlockExchange::on_query(const BlockId& block) {
  note_progress_of_others(block);
  progress_due_ = true;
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
  window_ = CongestionWindow{terms_, round_trips_.base()};
  round_trips_ = RoundTrips{round_trips_.base()};
  board_ = Scoreboard{terms_.window};
  detector_ = detector_for(setup_, terms_);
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
  board_ = Scoreboard{terms_.window};
  next_to_send_ = calls_.lowest_missing();
  detector_.rewind(next_to_send_);
}

void BlockExchange::set_source(const std::optional<Tensor>& source, std::uint16_t attempt) {
  calls_.set_source(source, attempt);
  rewind(calls_.lowest_missing());
  pending_.reset();
}

void BlockExchange::restart_at(const BlockId& block) {
  calls_.restart_at(block);
  board_ = Scoreboard{terms_.window};
  detector_ = detector_for(setup_, terms_);
  next_to_send_ = block.seq;
  progress_due_ = true;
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
  if (const auto without_state = std::exchange(life_due_, {})) {
    Message alive = message(MessageKind::alive);
    alive.ranks = *without_state;
    outbox.add(setup_.root, alive);
  }
  if (std::exchange(progress_due_, false)) report_progress(outbox);
  if (!std::exchange(has_subscribed_, true)) subscribe(std::nullopt, outbox);
  ask_to_resume(now, outbox);
  rewind(std::max(end_of_window(), calls_.lowest_missing()));
  next_to_send_ = std::max(next_to_send_, calls_.lowest_missing());
  expire_timers(now);
  detector_.find_suspects({board_, calls_.lowest_missing(), next_to_send_}, now);
  send_blocks(now, outbox);
  ask_about_overdue(now, outbox);
}

Time BlockExchange::next_poll() const {
  return std::min({board_.next_timer(), detector_.next_poll(), halt_ ? halt_->time : Time::max(),
                   awaits_pacing_ ? next_paced_send_ : Time::max(),
                   may_ask() ? next_question_ : Time::max()});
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

// The other blocks in flight do not count, as they may be at the root, waiting for these.
bool BlockExchange::may_resend() const {
  return board_.first_lost() && window_.has_room_beyond(board_.resends_in_flight());
}

// What was lost goes first.
bool BlockExchange::may_send_new() const {
  return next_to_send_ < end_of_window() && !board_.first_lost() &&
         (!is_responsive() || window_.has_room_beyond(board_.in_flight()));
}

bool BlockExchange::may_ask() const {
  const std::size_t questions = board_.questions_in_flight();
  return board_.first_suspect() &&
         (questions < min_questions || window_.has_room_beyond(questions));
}

Duration BlockExchange::gap_for_repairs() const {
  return std::max(terms_.gap, window_.pacing_gap(round_trips_));
}

void BlockExchange::expire_timers(Time now) {
  while (const Scoreboard::Entry* entry = board_.first_expired(now)) {
    if (entry->state == State::asked) {
      window_.on_loss(now - (2 * round_trips_.longest()), round_trips_, now);
      round_trips_.back_off(now, max_resend_delay(setup_));
    }
    board_.move(entry->seq, State::suspect);
  }
}

void BlockExchange::send_blocks(Time now, Outbox& outbox) {
  // A host's timers may be coarser than the pacing gap, so a worker that woke late may send a burst
  // to make up for it. A worker that was idle may send only what its timers could not space.
  if (!awaits_pacing_) next_paced_send_ = std::max(next_paced_send_, now - setup_.timer_slack);
  for (;;) {
    awaits_pacing_ = may_resend() || may_send_new();
    if (!awaits_pacing_ || now < next_paced_send_) return;
    const auto lost = board_.first_lost();
    if (lost) {
      send(*lost, true, outbox);
      board_.note_resend(*lost, now, retry_time(*lost, now));
    } else if (!begin_block(next_to_send_++, now, outbox)) {
      continue;
    }
    next_paced_send_ += is_responsive() || lost ? gap_for_repairs() : terms_.gap;
  }
}

bool BlockExchange::begin_block(std::uint64_t seq, Time now, Outbox& outbox) {
  if (calls_.has_result(seq)) return false;
  // A result that we only listen for will come unasked, unless it is long past.
  const bool is_overtaken = detector_.is_overtaken(seq);
  const bool sends = contributes_to(seq) || is_overtaken || is_fetching_history_;
  if (sends) send(seq, false, outbox);
  board_.add(seq, sends, now);
  if (is_overtaken) board_.move(seq, State::resent, retry_time(seq, now));
  return sends;
}

void BlockExchange::ask_about_overdue(Time now, Outbox& outbox) {
  const LossDetector::Awaited awaited{board_, calls_.lowest_missing(), next_to_send_};
  // Questions are paced too, since each may bring a whole result.
  next_question_ = std::max(next_question_, now - setup_.timer_slack);
  for (; may_ask() && now >= next_question_; next_question_ += gap_for_repairs()) {
    const std::uint64_t seq = board_.first_suspect().value_or(0);
    // A partial sends up an overtaken block by itself, but may still hold any other.
    if (!detector_.is_overtaken(seq)) subscribe(seq, outbox);
    request(seq, true, outbox);
    board_.note_question(seq, now, retry_time(seq, now));
  }
  const LossDetector::Probe probe = detector_.check_stall(awaited, round_trips_, now);
  if (probe == LossDetector::Probe::nudge) subscribe(detector_.first_fresh(), outbox);
  if (probe == LossDetector::Probe::request) request(detector_.first_fresh(), true, outbox);
}

Time BlockExchange::retry_time(std::uint64_t seq, Time now) const {
  const Scoreboard::Entry* entry = board_.find(seq);
  return entry == nullptr ? now : now + detector_.retry_delay(round_trips_, *entry, now);
}

void BlockExchange::report_progress(Outbox& outbox) {
  Message progress = message(MessageKind::progress);
  progress.block.seq = progress_reported_ = calls_.lowest_missing();
  progress.final =
      calls_.lowest_missing() >= calls_.next_seq() && !calls_.has_room_for_early_result();
  has_reported_no_room_ = progress.final;
  outbox.add(setup_.root, progress);
}

// A nudge enlists and subscribes anew, as the cause may be that a switch has restarted.
void BlockExchange::subscribe(std::optional<std::uint64_t> overdue_block, Outbox& outbox) const {
  for (const auto& [kind, node] :
       {std::pair{MessageKind::enlist, terms_.parent}, {MessageKind::subscribe, terms_.feeder}}) {
    if (node == setup_.root) continue;
    Message notice = message(kind);
    notice.ranks = own_rank_;
    notice.block.seq = overdue_block.value_or(0);
    notice.resent = overdue_block.has_value();
    outbox.add(node, notice);
  }
}

void BlockExchange::request(std::uint64_t seq, bool resent, Outbox& outbox) const {
  Message question = message(MessageKind::request);
  const AllReduceCall* call = calls_.call_for(seq);
  question.block = call != nullptr ? call->block(seq) : BlockId{.seq = seq};
  question.resent = resent;
  outbox.add(setup_.root, question);
}

void BlockExchange::send(std::uint64_t seq, bool resent, Outbox& outbox) {
  const AllReduceCall* call = calls_.call_for(seq);
  if (call == nullptr || call->mode == CallMode::listen) {
    request(seq, resent, outbox);
    return;
  }
  const auto index = static_cast<std::size_t>(seq - call->first_seq);
  const Message contribution{
      .job = setup_.job,
      .source = setup_.rank,
      .epoch = epoch_,
      .block = call->block(seq),
      .ranks = own_rank_,
      .value_count = std::min(terms_.block, call->tensor.length() - (index * terms_.block)),
      .values = terms_.values,
      .final = seq + 1 == call->end_seq,
      .resent = resent,
      .overflow = call->source.overflows(terms_, index),
      .responsive = is_responsive(),
      .congested = std::exchange(echo_due_, false) || last_result_was_marked_};
  // Only the root can answer, so a block that may need an answer bypasses the partials.
  const Ipv4Address to = resent || detector_.is_overtaken(seq) ? setup_.root : terms_.parent;
  call->source.encode(terms_, index, outbox.add(to, contribution));
}

Message BlockExchange::message(MessageKind kind) const {
  return {.kind = kind, .job = setup_.job, .source = setup_.rank, .epoch = epoch_};
}

}  // namespace triode
