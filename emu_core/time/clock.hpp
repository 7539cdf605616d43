// The one clock interface. EventLoop runs it in real time, VirtualClock as fast as it can.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "triode/emu_core/pinned.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

class Alarm;

class Clock : public Interface {
 public:
  [[nodiscard]] virtual Time now() const = 0;
  // The time of the event in hand, which stands still while it is dealt with. Timers go by this, so
  // that a record of events and their moments is enough to repeat what they did.
  [[nodiscard]] virtual Time moment() const { return now(); }
  [[nodiscard]] std::optional<Time> next_alarm() const {
    return agenda_.empty() ? std::nullopt : std::optional{agenda_.front().due};
  }

 protected:
  // Rings the earliest alarm. Alarms of the same time ring in the order in which they were set.
  void ring_next();

 private:
  friend class Alarm;
  struct Entry {
    [[nodiscard]] bool is_before(const Entry& other) const {
      return due != other.due ? due < other.due : number < other.number;
    }

    Time due;
    std::uint64_t number = 0;  // of the setting
    Alarm* alarm = nullptr;
  };

  virtual void on_alarm_set(Time /*due*/) {}

  // Puts the entry where it belongs, starting from a place that is free.
  void settle(Entry entry, std::size_t place);
  void remove(std::size_t place);

  // A binary heap in which each alarm knows its place, as no standard one can move or remove an
  // entry, and Boost's mutable ones allocate for each.
  std::vector<Entry> agenda_;
  std::uint64_t settings_ = 0;
};

// Calls its action once each time that it is set. The clock must outlive it. The action may destroy
// the alarm, as its last deed.
class Alarm : Pinned {
 public:
  Alarm(Clock& clock, std::function<void()> action) : clock_{clock}, action_{std::move(action)} {}
  ~Alarm() { cancel(); }

  // Replaces any earlier setting. A time in the past rings as soon as the clock runs.
  void set(Time due);
  void set_after(Duration delay) { set(clock_.now() + delay); }
  void cancel();
  [[nodiscard]] bool is_set() const { return place_.has_value(); }

 private:
  friend class Clock;

  Clock& clock_;
  std::function<void()> action_;
  std::optional<std::size_t> place_;  // in the agenda
};

class VirtualClock final : public Clock {
 public:
  explicit VirtualClock(Time start = {}) : now_{start} {}

  [[nodiscard]] Time now() const override { return now_; }

  // Rings every alarm due by `end`, each at its own time. Time never goes back.
  void run_until(Time end);
  void run_for(Duration duration) { run_until(now_ + duration); }

  // Moves to `time` at once, as if the machine had slept: overdue alarms ring late.
  void jump_to(Time time);

 private:
  Time now_;
};

}  // namespace triode
