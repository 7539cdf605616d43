#include "triode/pcap_io/live_port.hpp"

#include <fmt/core.h>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

// Enough to share out the system calls, and few enough that other ports and timers get a turn.
constexpr std::size_t frames_in_a_batch = 64;
constexpr std::size_t queue_capacity = 4096;
constexpr Duration supervision_period = 200ms;
constexpr Duration retry_delay = 100us;

constexpr DropReason too_big{"too_big"};

}  // namespace

LivePort::Connection::Connection(LivePort& port, int interface_index)
    : ring{port.interface_},
      sender{interface_index},
      watch{port.loop_, ring.descriptor(), [&port] { port.receive_batch(); }} {}

LivePort::LivePort(EventLoop& loop, FramePool& frames, Ingress& ingress, Port port,
                   std::string interface)
    : loop_{loop},
      frames_{frames},
      ingress_{ingress},
      port_{port},
      interface_{std::move(interface)},
      state_{probe_.state_of(interface_).value_or(InterfaceState{})},
      queue_{queue_capacity},
      supervision_{loop, [this] { supervise(); }},
      retry_{loop, [this] { flush(); }} {
  connection_.emplace(*this, state_.index);
  supervision_.set_after(supervision_period);
}

void LivePort::receive_batch() {
  if (!connection_) return;
  const bool alive =
      connection_->ring.receive(frames_in_a_batch, [this](Bytes frame, bool is_whole) {
        if (is_whole) {
          ingress_.receive(port_, frames_.frame(frame));
        } else {
          ingress_.refuse(port_, "truncated");
        }
      });
  ingress_.end_batch();
  if (!alive) disconnect();
}

std::optional<DropReason> LivePort::send(Frame frame) {
  if (!connection_) return refuse("link_down");
  const auto offload = plan(frame);
  if (!offload) return refuse(too_big);
  if (queue_.full()) flush();
  if (!queue_.push({.frame = std::move(frame), .offload = *offload})) return refuse("queue_full");
  return std::nullopt;
}

std::optional<VirtioHeader> LivePort::plan(const Frame& frame) {
  if (const auto offload = plan_offload(frame, state_.mtu)) return offload;

  // The MTU may have been raised since we last looked.
  state_.mtu = probe_.state_of(interface_).value_or(state_).mtu;
  const auto offload = plan_offload(frame, state_.mtu);
  if (!offload && counters().dropped_out.of(too_big.name()) == 0) {
    log_warning(fmt::format(
        "port {}: a frame of {} bytes does not fit the MTU of '{}', {}; such frames are dropped as "
        "{}. Raise that MTU or, if the sender merges UDP datagrams, give it: ethtool -K DEVICE "
        "tx-udp-segmentation off",
        port_.value(), frame.size(), interface_, state_.mtu, too_big.name()));
  }
  return offload;
}

DropReason LivePort::refuse(DropReason reason) {
  tally().dropped_out.add(reason);
  return reason;
}

void LivePort::flush() {
  if (connection_) connection_->sender.drain(queue_, tally());
  if (!queue_.empty() && !retry_.is_set()) retry_.set_after(retry_delay);
}

void LivePort::collect_kernel_drops() {
  const std::uint64_t drops = connection_ ? connection_->ring.take_kernel_drops() : 0;
  tally().kernel_drops += drops;
}

void LivePort::supervise() {
  supervision_.set_after(supervision_period);
  try {
    follow_interface();
  } catch (const RunError& error) {
    log_warning(fmt::format("port {}: {}; trying again", port_.value(), error.what()));
  }
}

void LivePort::follow_interface() {
  const auto current = probe_.state_of(interface_);
  if (connection_ && (!current || current->index != state_.index)) disconnect();
  if (!current) return;

  state_ = *current;
  if (!connection_ && state_.is_up) {
    connection_.emplace(*this, state_.index);
    log_note(fmt::format("port {}: interface '{}' is back", port_.value(), interface_));
  }
}

void LivePort::disconnect() {
  log_warning(fmt::format("port {}: interface '{}' is gone; waiting for it to come back",
                          port_.value(), interface_));
  collect_kernel_drops();
  connection_.reset();
  for (; !queue_.empty(); queue_.pop()) refuse("link_down");
}

}  // namespace triode
