#include "triode/chip/core/controller_queue.hpp"

namespace triode {

Refused ControllerQueue::send(Frame frame) {
  const auto refuse = [this](DropReason reason) {
    tally().dropped_out.add(reason);
    return reason;
  };
  if (frame.size() < prefix_size) return refuse("runt");
  if (packets_.size() == max_packets || bytes_ + frame.size() > max_bytes.bytes)
    return refuse("queue_full");
  std::vector<std::uint8_t> bytes = frame.to_vector();
  const Port port{ingress_port.get(bytes)};
  bytes.erase(bytes.begin(), bytes.begin() + prefix_size);
  bytes_ += bytes.size();
  packets_.push_back({port, std::move(bytes)});
  if (packets_.size() == 1 && listener_) listener_();
  return std::nullopt;
}

ControllerQueue::Packet ControllerQueue::take() {
  Packet packet = std::move(packets_.front());
  packets_.pop_front();
  bytes_ -= packet.bytes.size();
  ++tally().frames_out;
  return packet;
}

}  // namespace triode
