// The real clock, and the loop that waits for descriptors and signals. All of Asio is behind it.
#pragma once

#include <functional>
#include <memory>

#include "triode/emu_core/time/clock.hpp"

namespace triode {

class EventLoop final : public Clock {
 public:
  EventLoop();
  ~EventLoop() override;

  // Starts at the wall clock's time, and then runs steadily whatever the wall clock does.
  [[nodiscard]] Time now() const override;

  // For alarms, when they began to ring. For a descriptor, when its action began; or just before
  // any alarm that is overdue, as that will ring after it.
  [[nodiscard]] Time moment() const override { return moment_; }

  // Runs alarms and handlers on the calling thread until stop(). Their exceptions pass through.
  void run();

  // Any thread may call these two.
  void stop();
  void post(std::function<void()> action);

  // From now on SIGINT, SIGTERM and SIGHUP do not end the process, and the first of them runs
  // `action`. A SIGHUP that is ignored, as under nohup, stays so.
  void on_ending_signal(std::function<void()> action);

 private:
  friend class Watch;
  struct State;

  void on_alarm_set(Time due) override;
  void ring_due_alarms();
  void begin_other_event();

  std::unique_ptr<State> state_;
  Time moment_;
};

// While it lives, calls its action whenever the descriptor is ready.
// The action may destroy the watch. The descriptor must outlive it.
class Watch : Pinned {
 public:
  enum class Until : std::uint8_t { readable, writable };

  Watch(EventLoop& loop, int descriptor, std::function<void()> action,
        Until until = Until::readable);
  ~Watch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace triode
