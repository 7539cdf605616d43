#include "triode/aggregation/worker/scoreboard.hpp"

namespace triode {
namespace {

using State = Scoreboard::State;

bool is_in_flight(const Scoreboard::Entry& entry) {
  return entry.state == State::resent || (entry.state == State::fresh && entry.was_sent);
}

bool has_timer(const Scoreboard::Entry& entry) { return entry.state >= State::asked; }

}  // namespace

void Scoreboard::add(std::uint64_t seq, bool was_sent, Time now) {
  Entry& entry = entries_[seq % entries_.size()];
  leave(entry);
  entry = {.seq = seq, .state = State::fresh, .was_sent = was_sent, .since = now, .last_sent = now};
  enter(entry);
}

void Scoreboard::move(std::uint64_t seq, State state, Time due) {
  Entry& entry = entries_[seq % entries_.size()];
  if (entry.seq != seq || entry.state == State::done) return;
  leave(entry);
  entry.state = state;
  entry.due = due;
  if (state == State::asked && entry.unanswered < UINT8_MAX) ++entry.unanswered;
  if (state == State::waiting || state == State::lost) entry.unanswered = 0;
  enter(entry);
}

void Scoreboard::note_question(std::uint64_t seq, Time now, Time due) {
  move(seq, State::asked, due);
  entries_[seq % entries_.size()].last_asked = now;
}

void Scoreboard::note_resend(std::uint64_t seq, Time now, Time due) {
  move(seq, State::resent, due);
  entries_[seq % entries_.size()].last_sent = now;
}

void Scoreboard::enter(const Entry& entry) {
  if (is_in_flight(entry)) ++in_flight_;
  if (entry.state > State::fresh) enter_repair(entry);
}

void Scoreboard::enter_repair(const Entry& entry) {
  if (entry.state == State::resent) ++resent_;
  if (entry.state == State::asked) ++asked_;
  if (entry.state == State::suspect) suspects_.insert(entry.seq);
  if (entry.state == State::lost) lost_.insert(entry.seq);
  if (has_timer(entry)) timers_.emplace(entry.due, entry.seq);
}

void Scoreboard::leave(const Entry& entry) {
  if (is_in_flight(entry)) --in_flight_;
  if (entry.state > State::fresh) leave_repair(entry);
}

void Scoreboard::leave_repair(const Entry& entry) {
  if (entry.state == State::resent) --resent_;
  if (entry.state == State::asked) --asked_;
  if (entry.state == State::suspect) suspects_.erase(entry.seq);
  if (entry.state == State::lost) lost_.erase(entry.seq);
  if (has_timer(entry)) timers_.erase({entry.due, entry.seq});
}

}  // namespace triode
