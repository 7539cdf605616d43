// The clock interface and its alarms. EventLoop runs it in real time, and VirtualClock as fast as
// it can.
#pragma once

#include <atomic>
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
  // The time of the event that is being handled, which does not advance meanwhile. Timers use it,
  // so that a recording of events and their moments is enough to replay them.
  [[nodiscard]] virtual Time moment() const { return now(); }
  [[nodiscard]] std::optional<Time> next_alarm() const {
    return heap_.empty() ? std::nullopt : std::optional{heap_.front().due};
  }
  // How many alarms have rung. Another OS thread may ask, to see that the run goes on.
  [[nodiscard]] std::uint64_t alarms_rung() const { return rung_.load(std::memory_order_relaxed); }

 protected:
  // Rings the earliest alarm. Alarms of the same time ring in the order in which they were set.
  void ring_next();

 private:
  friend class Alarm;
  struct Entry {
    [[nodiscard]] bool is_before(const Entry& other) const {
      return due != other.due ? due < other.due : sequence < other.sequence;
    }

    Time due;
    std::uint64_t sequence = 0;  // breaks ties, in the order in which alarms were set
    Alarm* alarm = nullptr;
  };

  virtual void on_alarm_set(Time /*due*/) {}

  // Sifts the entry up or down the heap, starting from a vacant index.
  void sift(Entry entry, std::size_t index);
  void remove(std::size_t index);

  // A binary heap in which each alarm knows its index. The standard heaps cannot move or remove an
  // entry, and Boost's mutable ones allocate for each.
  std::vector<Entry> heap_;
  std::atomic<std::uint64_t> rung_{0};
  std::uint64_t next_sequence_ = 0;
};

// A one-shot timer, which calls its action once each time that it is set. The clock must outlive
// it. The action may destroy the alarm, as the last thing that it does.
class Alarm : Pinned {
 public:
  Alarm(Clock& clock, std::function<void()> action) : clock_{clock}, action_{std::move(action)} {}
  ~Alarm() { cancel(); }

  // Replaces any earlier setting. A time in the past rings as soon as the clock runs.
  void set(Time due);
  void set_after(Duration delay) { set(clock_.now() + delay); }
  void cancel();
  [[nodiscard]] bool is_set() const { return heap_index_.has_value(); }

 private:
  friend class Clock;

  Clock& clock_;
  std::function<void()> action_;
  std::optional<std::size_t> heap_index_;  // while it is set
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
