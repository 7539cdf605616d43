// The one clock interface. EventLoop runs it in real time, VirtualClock as fast as it can.
#pragma once

#include <functional>
#include <map>
#include <optional>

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
  [[nodiscard]] std::optional<Time> next_alarm() const;

 protected:
  // Rings the earliest alarm. Alarms of the same time ring in the order in which they were set.
  void ring_next();

 private:
  friend class Alarm;
  using Agenda = std::multimap<Time, Alarm*>;

  virtual void on_alarm_set(Time /*due*/) {}

  Agenda agenda_;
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
  [[nodiscard]] bool is_set() const { return is_set_; }

 private:
  friend class Clock;

  Clock& clock_;
  std::function<void()> action_;
  bool is_set_ = false;
  Clock::Agenda::iterator entry_;
  Clock::Agenda::node_type spare_entry_;  // kept, so that setting the alarm again allocates nothing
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
