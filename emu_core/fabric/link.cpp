#include "triode/emu_core/fabric/link.hpp"

#include <cmath>
#include <utility>

namespace triode {
namespace {

constexpr DropReason queue_full{"queue_full"};

}  // namespace

Link::Link(Clock& clock, const LinkSettings& settings, std::seed_seq& seed, FarEnd far_end)
    : clock_{clock}, settings_{settings}, far_end_{std::move(far_end)}, random_{seed} {
  marker_.configure(settings.ecn_threshold, settings.queue);
}

void Link::change(const LinkSettings& settings) {
  const Time now = clock_.now();
  const auto bits = [](std::optional<BitRate> rate) {
    return static_cast<double>(rate.value_or(BitRate{UINT64_MAX}).bits_per_second);
  };
  const double factor = bits(settings_.rate) / bits(settings.rate);
  const auto stretched = [&](Time time) {
    return time <= now ? time : now + std::chrono::round<Duration>((time - now) * factor);
  };
  if (settings_.rate) marker_.stretch(now, factor);
  marker_.configure(settings.ecn_threshold, settings.queue);
  settings_ = settings;
  Time earliest = now;
  for (FrameInFlight& each : in_flight_) {
    if (each.departure > now) {
      each.departure = stretched(each.departure);
      each.arrival = std::max(each.departure + next_delay(), earliest);
    }
    earliest = each.arrival;
  }
  if (!in_flight_.empty()) alarm_.set(in_flight_.front().arrival);
  free_at_ = stretched(free_at_);
  remainder_ = 0;
}

Refused Link::send(Frame frame) {
  const std::size_t wire_size = size_on_the_wire(frame.size() + frame.marks().bytes_cut);
  const auto departure =
      held_.bytes + memory_of(frame) <= max_held.bytes ? transmit(frame, wire_size) : std::nullopt;
  if (!departure) {
    ++counters_.queue_drops;
    return queue_full;
  }
  ++counters_.frames;
  counters_.bytes += wire_size;
  if (settings_.loss > 0 && next_uniform() < settings_.loss) {
    ++counters_.lost;
    return DropReason{"link_loss"};
  }

  const Time arrival = std::max(*departure + next_delay(), last_arrival().value_or(Time{}));
  held_.bytes += memory_of(frame);
  in_flight_.push_back({.departure = *departure, .arrival = arrival, .frame = std::move(frame)});
  if (!alarm_.is_set()) alarm_.set(in_flight_.front().arrival);
  return std::nullopt;
}

std::size_t Link::cut() {
  alarm_.cancel();
  held_ = {};
  free_at_ = std::min(free_at_, clock_.now());
  marker_.stretch(clock_.now(), 0);
  return std::exchange(in_flight_, {}).size();
}

std::optional<Time> Link::last_arrival() const {
  return in_flight_.empty() ? std::nullopt : std::optional{in_flight_.back().arrival};
}

ByteSize Link::backlog() const {
  const std::chrono::duration<double> left = std::max(free_at_ - clock_.now(), Duration{});
  const auto rate = static_cast<double>(settings_.rate.value_or(BitRate{}).bits_per_second);
  return {static_cast<std::uint64_t>(std::lrint(left.count() * rate / 8))};
}

std::optional<Time> Link::transmit(Frame& frame, std::size_t wire_size) {
  const Time now = clock_.now();
  if (!settings_.rate) return now;
  const std::uint64_t rate = settings_.rate->bits_per_second;
  const ByteSize ahead = free_at_ > now ? backlog() : ByteSize{};
  if (free_at_ <= now) {
    if (free_at_ < now) marker_.on_idle();
    free_at_ = now;
    remainder_ = 0;
  } else if (ahead.bytes + wire_size > settings_.queue.bytes) {
    marker_.on_overflow();
    return std::nullopt;
  }
  // A capture may claim 4 GiB for a frame, which would overflow.
  const std::uint64_t bits = 8 * std::min<std::uint64_t>(wire_size, mebibytes(1).bytes);
  remainder_ += bits * std::nano::den;
  free_at_ += Duration{static_cast<Duration::rep>(remainder_ / rate)};
  remainder_ %= rate;
  if (ahead != ByteSize{}) {
    counters_.queue.add(now, ahead.bytes);
    if (marker_.on_queued(frame, {now, free_at_, ByteSize{wire_size}, ahead})) ++counters_.marks;
  }
  return free_at_;
}

Duration Link::next_delay() {
  if (settings_.jitter == Duration{}) return settings_.delay;
  return settings_.delay +
         std::chrono::round<Duration>(((2 * next_uniform()) - 1) * settings_.jitter);
}

// Uniform in [0, 1). Computed by hand because the standard's distributions differ between
// libraries, and a seed must give the same run everywhere.
double Link::next_uniform() { return std::ldexp(static_cast<double>(random_() >> 11U), -53); }

void Link::deliver() {
  const Time now = clock_.now();
  while (!in_flight_.empty() && in_flight_.front().arrival <= now) {
    Frame frame = std::move(in_flight_.front().frame);
    in_flight_.pop_front();
    if (!in_flight_.empty()) in_flight_.front().frame.prefetch();
    held_.bytes -= memory_of(frame);
    far_end_.receive(std::move(frame));
  }
  if (!in_flight_.empty()) alarm_.set(in_flight_.front().arrival);
  far_end_.end_batch();
}

}  // namespace triode
