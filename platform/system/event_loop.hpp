// The real clock, and the loop that waits for descriptors and signals. It runs on Boost.Asio.
#pragma once

#include <functional>
#include <memory>

#include "triode/emu_core/time/clock.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace triode {

class EventLoop final : public Clock {
 public:
  EventLoop();
  ~EventLoop() override;

  // Starts at the wall clock's time, and then runs steadily whatever the wall clock does.
  [[nodiscard]] Time now() const override;

  // For an alarm, the time at which the due alarms began to run. For a descriptor, the time at
  // which its action began, but always before any overdue alarm, because that will run after it.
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
  friend class RequestServer;
  friend class DescriptorWatch;
  struct State;

  boost::asio::io_context& context();
  void on_alarm_set(Time due) override;
  void ring_due_alarms();
  void begin_io_event();

  std::unique_ptr<State> state_;
  Time moment_;
};

// While it lives, calls its action whenever the descriptor is readable.
// The action may destroy the watch. The descriptor must outlive it.
class DescriptorWatch : Pinned {
 public:
  DescriptorWatch(EventLoop& loop, int descriptor, std::function<void()> action);
  ~DescriptorWatch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace triode
