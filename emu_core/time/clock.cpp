#include "triode/emu_core/time/clock.hpp"

#include <algorithm>
#include <utility>

namespace triode {

void Clock::ring_next() {
  Alarm& alarm = *agenda_.front().alarm;
  alarm.cancel();
  alarm.action_();
}

void Clock::settle(Entry entry, std::size_t place) {
  const auto put = [this](const Entry& moved, std::size_t to) {
    agenda_[to] = moved;
    moved.alarm->place_ = to;
  };
  while (place > 0 && entry.is_before(agenda_[(place - 1) / 2])) {
    const std::size_t parent = (place - 1) / 2;
    put(agenda_[parent], std::exchange(place, parent));
  }
  for (std::size_t child = (2 * place) + 1; child < agenda_.size(); child = (2 * place) + 1) {
    if (child + 1 < agenda_.size() && agenda_[child + 1].is_before(agenda_[child])) ++child;
    if (entry.is_before(agenda_[child])) break;
    put(agenda_[child], std::exchange(place, child));
  }
  put(entry, place);
}

void Clock::remove(std::size_t place) {
  const Entry last = agenda_.back();
  agenda_.pop_back();
  if (place < agenda_.size()) settle(last, place);
}

void Alarm::set(Time due) {
  const std::size_t place = place_.value_or(clock_.agenda_.size());
  if (!place_) clock_.agenda_.emplace_back();
  clock_.settle({.due = due, .number = clock_.settings_++, .alarm = this}, place);
  clock_.on_alarm_set(due);
}

void Alarm::cancel() {
  if (const auto place = std::exchange(place_, std::nullopt)) clock_.remove(*place);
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
