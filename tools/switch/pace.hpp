#pragma once

#include <concepts>

#include "triode/tools/switch/appliance.hpp"

namespace triode {

// Moves a replay's clock.
class Pace {
 public:
  Pace(VirtualClock& clock, Appliance& appliance) : clock_{clock}, appliance_{appliance} {}

  // Skips most ticks of a long silence.
  void pass_time(Time until);
  // Holds the timers up, as the machine did in a recorded run.
  void repeat(Stall stall);
  // After the last frame: lets what is under way finish, and timers go on for `linger`.
  void run_out(Duration time_to_age, Duration linger);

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
  Appliance& appliance_;
};

}  // namespace triode
