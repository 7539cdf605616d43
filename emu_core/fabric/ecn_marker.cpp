#include "triode/emu_core/fabric/ecn_marker.hpp"

#include <algorithm>
#include <array>

namespace triode {
namespace {

constexpr EcnMarker::Ramp ramp_in_long_queue{16U << 10U, 128U << 10U};
constexpr ByteSize max_burst{512U << 10U};
constexpr std::size_t headers_with_ecn = EthernetView::max_size + Ipv4View::max_size;

}  // namespace

EcnMarker::Ramp EcnMarker::Ramp::of(std::optional<ByteSize> threshold, ByteSize queue) {
  if (threshold)
    return {std::min(threshold->bytes, queue.bytes), std::min(threshold->bytes, queue.bytes) + 1};
  return {std::min(queue.bytes / 4, ramp_in_long_queue.first),
          std::min((queue.bytes * 9 / 10) + 1, ramp_in_long_queue.last)};
}

void EcnMarker::configure(std::optional<ByteSize> threshold, ByteSize queue) {
  threshold_ = threshold;
  deep_ = {queue.bytes / 4};
  ramp_ = Ramp::of(threshold, queue);
  longest_burst_ = std::min(queue, max_burst);
}

bool EcnMarker::on_queued(Frame& frame, const Joining& joining) {
  joined_while_busy_ += joining.size.bytes;
  std::array<std::uint8_t, headers_with_ecn> spare;
  auto ecn = ecn_of(frame.headers());
  const bool is_in_headers = ecn.has_value();
  if (!is_in_headers) ecn = ecn_of(frame.view_start(spare));
  if (ecn.value_or(Ecn::not_capable) == Ecn::not_capable) return false;

  const bool is_gentle = !threshold_ && ecn != Ecn::capable_0;
  const bool marks =
      is_gentle ? has_standing_queue(joining) : joining.ahead >= threshold_.value_or(deep_);
  if (!marks || ecn == Ecn::congestion) return false;
  // A simulated host may still be filling the payload of a frame that has its headers apart.
  if (!is_in_headers) frame.pull_up(headers_with_ecn);
  set_ecn(frame.edit_headers(), Ecn::congestion);
  return true;
}

// Two kinds of queue are not the gentle senders' to shorten, and would only starve them:
// - A burst, such as all the contributions to one block, after which the link falls idle.
// - One that others keep full, as TCP does. The gentle senders may hold two fifths of that.
bool EcnMarker::has_standing_queue(const Joining& joining) {
  for (; !gentle_.empty() && gentle_.front().departure <= joining.now; gentle_.pop_front())
    gentle_bytes_ -= gentle_.front().bytes;
  const std::uint64_t own = gentle_bytes_;
  gentle_.push_back({joining.departure, joining.size.bytes});
  gentle_bytes_ += joining.size.bytes;

  const bool is_saturated =
      has_overflowed_ || joined_while_busy_ >= longest_burst_.bytes + joining.ahead.bytes;
  if (!is_saturated) return false;
  const std::uint64_t allowed = 2 * (joining.ahead.bytes - std::min(own, joining.ahead.bytes)) / 3;
  // With a sharp threshold, a flow that the link itself clocks would always arrive just below it,
  // and starve the others.
  return own > allowed + ramp_.first + (random_.next() % (ramp_.last - ramp_.first));
}

void EcnMarker::stretch(Time now, double factor) {
  for (Waiting& each : gentle_)
    each.departure = now + std::chrono::round<Duration>((each.departure - now) * factor);
}

}  // namespace triode
