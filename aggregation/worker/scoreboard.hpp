// What a worker knows of each block that it awaits, and so which to ask about and which to resend.
//
//   fresh --> suspect --> asked --> lost --> resent      Any state ends with the block's result.
//                           '-----> waiting              The timers of the last three lead back to
//                                                        suspect.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "triode/emu_core/time/units.hpp"

namespace triode {

class Scoreboard {
 public:
  enum class State : std::uint8_t {
    done,
    fresh,    // with no sign of loss
    suspect,  // its result is overdue, and the root must be asked
    lost,     // the root lacks our values
    asked,
    waiting,  // for other workers
    resent,
  };

  struct Entry {
    std::uint64_t seq = 0;
    State state = State::done;
    bool was_sent = false;        // if not, a fresh block's result is only listened for
    std::uint8_t unanswered = 0;  // questions in a row
    Time since;                   // when it was added
    Time last_sent;
    Time last_asked;
    Time due;
  };

  explicit Scoreboard(std::size_t window) : entries_(window) {}

  void add(std::uint64_t seq, bool was_sent, Time now);
  // Null, unless the block is awaited.
  [[nodiscard]] const Entry* find(std::uint64_t seq) const {
    const Entry& entry = entries_[seq % entries_.size()];
    return entry.seq == seq && entry.state != State::done ? &entry : nullptr;
  }
  // Does nothing to a block that is not awaited. `due` is for the states that have a timer.
  void move(std::uint64_t seq, State state, Time due = {});
  void note_question(std::uint64_t seq, Time now, Time due);
  void note_resend(std::uint64_t seq, Time now, Time due);
  // Null, if no timer has run out.
  [[nodiscard]] const Entry* first_expired(Time now) const {
    return next_timer() <= now ? find(timers_.begin()->second) : nullptr;
  }

  // Blocks for which a large packet should be on its way, in one direction or the other.
  [[nodiscard]] std::size_t in_flight() const { return in_flight_; }
  [[nodiscard]] std::size_t resends_in_flight() const { return resent_; }
  [[nodiscard]] std::size_t questions_in_flight() const { return asked_; }
  [[nodiscard]] std::optional<std::uint64_t> first_suspect() const { return first_of(suspects_); }
  [[nodiscard]] std::optional<std::uint64_t> first_lost() const { return first_of(lost_); }
  [[nodiscard]] Time next_timer() const {
    return timers_.empty() ? Time::max() : timers_.begin()->first;
  }

 private:
  static std::optional<std::uint64_t> first_of(const std::set<std::uint64_t>& blocks) {
    return blocks.empty() ? std::nullopt : std::optional{*blocks.begin()};
  }
  void enter(const Entry& entry);
  void leave(const Entry& entry);
  void enter_repair(const Entry& entry);
  void leave_repair(const Entry& entry);

  std::vector<Entry> entries_;  // by seq modulo the window
  std::set<std::uint64_t> suspects_;
  std::set<std::uint64_t> lost_;
  std::set<std::pair<Time, std::uint64_t>> timers_;
  std::size_t in_flight_ = 0;
  std::size_t resent_ = 0;
  std::size_t asked_ = 0;
};

}  // namespace triode
