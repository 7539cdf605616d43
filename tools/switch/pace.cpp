#include "triode/tools/switch/pace.hpp"

#include <algorithm>

namespace triode {

using namespace std::chrono_literals;

Time Pace::links_empty_at(Direction direction) const {
  Time latest = clock_.now();
  for (const auto& [port, cable] : appliance_.cables()) {
    latest = std::max(latest, cable.last_arrival(direction).value_or(latest));
  }
  return latest;
}

// Timers tick through the start of a silence, and its end. The rest passes in a few jumps, after
// each of which every timer that is due ticks once: enough for even the slowest sweep to age what
// is idle. No jump lands on a frame, which would race with all those ticks.
void Pace::pass_time(Time until) {
  constexpr Duration ticking_silence = 60s;
  constexpr int jumps = 8;
  const Time last_landing = until - 100ms;
  if (last_landing - clock_.now() > ticking_silence) {
    clock_.run_until(std::min(last_landing, links_empty_at(Direction::in) + ticking_silence));
    clock_.run_until(std::min(last_landing, links_empty_at(Direction::out)));
    for (int left = jumps; left > 0; --left) {
      const Time limit = std::min(last_landing, clock_.now() + 1s);
      run_while([&] { return appliance_.core().is_busy() && clock_.next_alarm() <= limit; });
      clock_.jump_to(clock_.now() + ((last_landing - clock_.now()) / left));
    }
  }
  clock_.run_until(until);
}

void Pace::repeat(Stall stall) {
  pass_time(stall.due - 1ns);
  clock_.jump_to(stall.resumed);
}

// Blocks age from when their packets are done. That wait is bounded, because timers that never rest
// can keep packets from a small pool for ever.
void Pace::run_out(Duration time_to_age, Duration linger) {
  Switch& core = appliance_.core();
  clock_.run_until(links_empty_at(Direction::in));
  const Time last_frame = clock_.now();
  if (time_to_age > 0s) {
    run_while([&] { return core.ledger().in_flight() > 0 && clock_.now() < last_frame + 1s; });
    clock_.run_for(time_to_age);
  }
  clock_.run_until(last_frame + linger);
  core.stop_timers();
  run_while([&] { return core.is_busy(); });
  clock_.run_until(links_empty_at(Direction::out));
}

}  // namespace triode
