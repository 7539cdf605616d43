#include "triode/emu_core/time/clock.hpp"

#include <algorithm>

namespace triode {

std::optional<Time> Clock::next_alarm() const {
  if (agenda_.empty()) return std::nullopt;
  return agenda_.begin()->first;
}

void Clock::ring_next() {
  Alarm& alarm = *agenda_.begin()->second;
  alarm.cancel();
  alarm.action_();
}

void Alarm::set(Time due) {
  cancel();
  if (spare_entry_) {
    spare_entry_.key() = due;
    entry_ = clock_.agenda_.insert(std::move(spare_entry_));
  } else {
    entry_ = clock_.agenda_.emplace(due, this);
  }
  is_set_ = true;
  clock_.on_alarm_set(due);
}

void Alarm::cancel() {
  if (is_set_) spare_entry_ = clock_.agenda_.extract(entry_);
  is_set_ = false;
}

void VirtualClock::run_until(Time end) {
  end = std::max(end, now_);
  for (auto due = next_alarm(); due && *due <= end; due = next_alarm()) {
    now_ = std::max(now_, *due);
    ring_next();
  }
  now_ = end;
}

void VirtualClock::jump_to(Time time) {
  now_ = std::max(now_, time);
  run_until(now_);
}

}  // namespace triode
