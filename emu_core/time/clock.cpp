#include "triode/emu_core/time/clock.hpp"

#include <algorithm>
#include <utility>

namespace triode {

void Clock::ring_next() {
  Alarm& alarm = *heap_.front().alarm;
  alarm.cancel();
  rung_.store(alarms_rung() + 1, std::memory_order_relaxed);
  alarm.action_();
}

void Clock::sift(Entry entry, std::size_t index) {
  const auto put = [this](const Entry& moved, std::size_t to) {
    heap_[to] = moved;
    moved.alarm->heap_index_ = to;
  };
  while (index > 0 && entry.is_before(heap_[(index - 1) / 2])) {
    const std::size_t parent = (index - 1) / 2;
    put(heap_[parent], std::exchange(index, parent));
  }
  for (std::size_t child = (2 * index) + 1; child < heap_.size(); child = (2 * index) + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].is_before(heap_[child])) ++child;
    if (entry.is_before(heap_[child])) break;
    put(heap_[child], std::exchange(index, child));
  }
  put(entry, index);
}

void Clock::remove(std::size_t index) {
  const Entry last = heap_.back();
  heap_.pop_back();
  if (index < heap_.size()) sift(last, index);
}

void Alarm::set(Time due) {
  const std::size_t index = heap_index_.value_or(clock_.heap_.size());
  if (!heap_index_) clock_.heap_.emplace_back();
  clock_.sift({.due = due, .sequence = clock_.next_sequence_++, .alarm = this}, index);
  clock_.on_alarm_set(due);
}

void Alarm::cancel() {
  if (const auto index = std::exchange(heap_index_, std::nullopt)) clock_.remove(*index);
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
