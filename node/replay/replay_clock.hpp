// Advances a replay's virtual clock between frames, and after the last one.
#pragma once

#include "triode/node/switch/switch_node.hpp"

namespace triode {

class ReplayClock {
 public:
  ReplayClock(VirtualClock& clock, SwitchNode& node) : clock_{clock}, node_{node} {}

  // Skips most timer ticks of a long gap between frames.
  void pass_time(Time until);
  // Delays the timers as they were delayed in the recorded run.
  void replay_stall(TimerStall stall);
  // Call this after the last frame. Work in progress finishes, and timers keep running for
  // `linger`.
  void drain(Duration time_to_settle, Duration linger);

 private:
  template <std::predicate Condition>
  void run_while(const Condition& condition) {
    for (auto due = clock_.next_alarm(); due && condition(); due = clock_.next_alarm()) {
      clock_.run_until(*due);
    }
  }
  // When the links will have delivered what they hold.
  [[nodiscard]] Time links_empty_at(Direction direction) const;

  VirtualClock& clock_;
  SwitchNode& node_;
};

}  // namespace triode
