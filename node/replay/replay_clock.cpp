#include "triode/node/replay/replay_clock.hpp"

namespace triode {

using namespace std::chrono_literals;

Time ReplayClock::links_empty_at(Direction direction) const {
  Time latest = clock_.now();
  for (const auto& [port, emulated] : node_.ports()) {
    latest = std::max(latest, emulated.last_arrival(direction).value_or(latest));
  }
  return latest;
}

// Timers tick normally at the start and the end of a long gap between frames. The middle passes in
// a few jumps, and every due timer ticks once after each: enough for even the slowest sweep to age
// idle entries. No jump lands on a frame, which would race with all those ticks.
void ReplayClock::pass_time(Time until) {
  constexpr Duration ticking_silence = 60s;
  constexpr int jumps = 8;
  const Time last_landing = until - 100ms;
  if (last_landing - clock_.now() > ticking_silence) {
    clock_.run_until(std::min(last_landing, links_empty_at(Direction::in) + ticking_silence));
    clock_.run_until(std::min(last_landing, links_empty_at(Direction::out)));
    for (int left = jumps; left > 0; --left) {
      const Time limit = std::min(last_landing, clock_.now() + 1s);
      run_while([&] { return node_.core().is_busy() && clock_.next_alarm() <= limit; });
      clock_.jump_to(clock_.now() + ((last_landing - clock_.now()) / left));
    }
  }
  clock_.run_until(until);
}

void ReplayClock::replay_stall(TimerStall stall) {
  pass_time(stall.due - 1ns);
  clock_.jump_to(stall.resumed);
}

// A block starts to age only once its packets are processed, so wait for those first. The wait is
// bounded, because constantly busy timers can starve packets of a small thread pool for ever.
void ReplayClock::drain(Duration time_to_settle, Duration linger) {
  Switch& core = node_.core();
  clock_.run_until(links_empty_at(Direction::in));
  const Time last_frame = clock_.now();
  if (time_to_settle > 0s) {
    run_while([&] { return core.ledger().in_flight() > 0 && clock_.now() < last_frame + 1s; });
    clock_.run_for(time_to_settle);
  }
  clock_.run_until(last_frame + linger);
  core.stop_timers();
  run_while([&] { return core.is_busy(); });
  clock_.run_until(links_empty_at(Direction::out));
}

}  // namespace triode
