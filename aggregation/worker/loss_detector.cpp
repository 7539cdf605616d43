#include "triode/aggregation/worker/loss_detector.hpp"

namespace triode {
namespace {

// A chip's threads may finish blocks out of order by this much.
constexpr Duration reordering_by_threads = std::chrono::microseconds{20};
constexpr unsigned max_doublings = 20;

}  // namespace

void LossDetector::on_loss(std::uint64_t seq) {
  if (stall_.requests > 0 && stall_.seq == seq)
    suspect_below_ = std::max(suspect_below_, stall_.end);
}

void LossDetector::find_suspects(const Awaited& awaited, Time now) {
  if (overtaking_ && now >= overtaking_->time) {
    overtaken_below_ = overtaking_->seq;
    overtaking_.reset();
  }
  if (!overtaking_ && furthest_ > std::max(overtaken_below_, awaited.first))
    overtaking_ = {.seq = furthest_, .time = now + reordering_by_threads};

  suspect_below_ = std::min(suspect_below_, awaited.end);
  first_fresh_ = std::max(first_fresh_, awaited.first);
  const std::uint64_t overdue_below = std::max(suspect_below_, overtaken_below_);
  while (first_fresh_ < overdue_below) {
    if (skip_to_fresh(awaited) == nullptr || first_fresh_ >= overdue_below) return;
    awaited.board.move(first_fresh_, Scoreboard::State::suspect);
  }
}

const Scoreboard::Entry* LossDetector::skip_to_fresh(const Awaited& awaited) {
  for (; first_fresh_ < awaited.end; ++first_fresh_) {
    const Scoreboard::Entry* entry = awaited.board.find(first_fresh_);
    if (entry != nullptr && entry->state == Scoreboard::State::fresh) return entry;
  }
  return nullptr;
}

// A nudge comes first. It makes any partial that holds our values send them up, so that by the time
// of the request the root knows whether they were lost.
LossDetector::Probe LossDetector::check_stall(const Awaited& awaited, const RoundTrips& round_trips,
                                              Time now) {
  const Scoreboard::Entry* entry = skip_to_fresh(awaited);
  next_probe_ = Time::max();
  if (entry == nullptr) return Probe::none;
  if (stall_.seq != first_fresh_ || stall_.last_probe < entry->since)
    stall_ = {.seq = first_fresh_};

  const auto due = [&] {
    const Time expected =
        std::max({entry->since + round_trips.longest(), last_result_, stall_.last_probe});
    return expected + backed_off(margin(round_trips), stall_.has_nudged ? 0 : stall_.requests);
  };
  next_probe_ = due();
  if (now < next_probe_) return Probe::none;
  stall_.last_probe = now;
  stall_.has_nudged = has_relays_ && !stall_.has_nudged;
  if (!stall_.has_nudged) {
    stall_.end = awaited.end;
    ++stall_.requests;
  }
  next_probe_ = due();
  return stall_.has_nudged ? Probe::nudge : Probe::request;
}

// It doubles while questions go unanswered, and while no result comes at all.
Duration LossDetector::retry_delay(const RoundTrips& round_trips, const Scoreboard::Entry& entry,
                                   Time now) const {
  const Duration once = round_trips.longest() + margin(round_trips);
  const Duration silence = now - std::max(last_result_, entry.since);
  return std::max(
      {once, backed_off(once, entry.unanswered), std::min(silence / 2, limits_.max_delay)});
}

Duration LossDetector::margin(const RoundTrips& round_trips) const {
  const Duration spread = std::max(round_trips.base(), round_trips.recent() / 4);
  return std::max(std::min(spread, round_trips.longest()), limits_.min_delay);
}

Duration LossDetector::backed_off(Duration delay, unsigned times) const {
  return std::min(std::min(delay, limits_.max_delay) * (1U << std::min(times, max_doublings)),
                  limits_.max_delay);
}

}  // namespace triode
