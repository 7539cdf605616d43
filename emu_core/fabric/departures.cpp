#include "triode/emu_core/fabric/departures.hpp"

#include <utility>

namespace triode {

bool DepartureQueue::hold(Time until, Destination destination, Frame frame) {
  if (held_.bytes + memory_of(frame) > max_held.bytes) return false;
  held_.bytes += memory_of(frame);
  waiting_.emplace(until, Waiting{destination, std::move(frame)});
  alarm_.set(waiting_.begin()->first);
  return true;
}

void DepartureQueue::send_due() {
  const Time now = clock_.now();
  while (!waiting_.empty() && waiting_.begin()->first <= now) {
    auto [destination, frame] = std::move(waiting_.extract(waiting_.begin()).mapped());
    held_.bytes -= memory_of(frame);
    egress_.send(destination, std::move(frame));
  }
  if (!waiting_.empty()) alarm_.set(waiting_.begin()->first);
  egress_.flush();
}

}  // namespace triode
