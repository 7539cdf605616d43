#include "triode/emu_core/fabric/egress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

constexpr DropReason no_such_port{"no_such_port"};

}  // namespace

void Egress::attach(Port port, PortDevice& device) {
  if (port.value() < 1 || port.value() > max_ports || has(port)) {
    throw InputError{fmt::format("port {} is taken, or not from 1 to {}", port.value(), max_ports)};
  }
  flush();  // as the attachments may move
  by_port_.resize(std::max<std::size_t>(by_port_.size(), port.value() + 1));
  by_port_[port.value()].device = &device;
}

void Egress::detach(Port port) {
  flush();
  by_port_.at(port.value()) = {.was_removed = true};
}

Refused Egress::send(Destination destination, Frame&& frame) {
  if (burst_.count() > 0) send_burst();
  if (!destination.is_flood()) return send_one(destination.port(), std::move(frame));

  Refused refusal = no_such_port;
  for (std::size_t number = 1; number < by_port_.size(); ++number) {
    const Port port{number};
    if (port == destination.port() || !has(port)) continue;
    const auto outcome = send_one(port, frame.copy());
    if (refusal) refusal = outcome;
  }
  return refusal;
}

Refused Egress::send_one(Port port, Frame&& frame) {
  if (!has(port)) [[unlikely]] {
    const bool is_for_controller = port == controller_port && controller_ != nullptr;
    return is_for_controller ? controller_->send(std::move(frame)) : no_such_port;
  }
  return device_to_flush(port).send(std::move(frame));
}

PortDevice& Egress::device_to_flush(Port port) {
  Attachment& attachment = by_port_[port.value()];
  if (!std::exchange(attachment.awaits_flush, true)) awaiting_flush_.push_back(&attachment);
  return *attachment.device;
}

// A device's flush may send more, and may even flush again.
void Egress::flush() {
  if (burst_.count() > 0) send_burst();
  while (flushed_ < awaiting_flush_.size()) {
    Attachment& attachment = *awaiting_flush_[flushed_++];
    attachment.awaits_flush = false;
    attachment.device->flush();
  }
  awaiting_flush_.clear();
  flushed_ = 0;
}

bool Egress::address_burst(std::span<const Recipient> recipients,
                           const MulticastDatagram& datagram) {
  // Whether a long header fits a frame depends on the recipient.
  if (datagram.header.size() > Frame::max_headers - DatagramView::max_size) return false;
  if (burst_.count() > 0) {
    if (burst_.is_addressed_as(recipients, datagram)) return true;
    send_burst();
  }
  const std::size_t packet_size = Ipv4View::min_size + UdpView::size + datagram.size();
  const auto takes_merged = [&](const Recipient& recipient) {
    return recipient.takes_merged && has(recipient.port) &&
           by_port_[recipient.port.value()].device->takes_merged(packet_size);
  };
  if (datagram.size() == 0 || segments_in_one_send(datagram.size()) == 1 ||
      !std::ranges::all_of(recipients, takes_merged)) {
    return false;
  }
  burst_.address(recipients, datagram);
  return true;
}

void Egress::add_to_burst(const Frame& body) {
  burst_.add(body);
  if (burst_.is_full()) send_burst();
}

void Egress::send_burst() {
  for (const Recipient& recipient : burst_.recipients()) {
    PortDevice& device = device_to_flush(recipient.port);
    if (burst_.count() == 1) {
      device.send(burst_.frame_for(recipient));
    } else {
      device.send_merged(burst_.segments_for(recipient));
    }
  }
  burst_.clear();
}

std::optional<std::size_t> Egress::mtu(Port port) const {
  return has(port) ? by_port_[port.value()].device->mtu() : std::nullopt;
}

std::optional<std::size_t> Egress::smallest_mtu() const {
  std::optional<std::size_t> smallest;
  for (const Port port : ports()) {
    const auto own = mtu(port);
    if (own && (!smallest || *own < *smallest)) smallest = own;
  }
  return smallest;
}

std::vector<Port> Egress::ports() const {
  std::vector<Port> attached;
  for (std::size_t number = 1; number < by_port_.size(); ++number) {
    if (has(Port{number})) attached.emplace_back(number);
  }
  return attached;
}

bool Egress::has_known(Port port) const {
  return has(port) || port == controller_port ||
         (port.value() < by_port_.size() && by_port_[port.value()].was_removed);
}

bool Egress::has(Port port) const {
  return port.value() < by_port_.size() && by_port_[port.value()].device != nullptr;
}

}  // namespace triode
