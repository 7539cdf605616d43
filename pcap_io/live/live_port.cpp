#include "triode/pcap_io/live/live_port.hpp"

#include <fmt/core.h>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/transport.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t queue_capacity = 4096;
constexpr Duration supervision_period = 200ms;
constexpr Duration opening_poll = 5ms;
constexpr Duration retry_delay = 100us;

constexpr DropReason too_big{"too_big"};

}  // namespace

LivePort::Connection::Connection(Io io, const std::string& interface, int interface_index)
    : index{interface_index},
      receiver{io == Io::raw ? open_raw_receiver(index) : open_packet_ring(interface)},
      sender{index} {}

LivePort::LivePort(LiveContext& context, Ingress& ingress, Port port, std::string interface)
    : context_{context},
      ingress_{ingress},
      port_{port},
      interface_{std::move(interface)},
      queue_{queue_capacity},
      supervision_{context.loop, [this] { supervise(); }},
      retry_{context.loop, [this] { flush(); }} {
  read_mtu();
  if (const auto state = probe_.state_of(interface_); state && state->is_usable()) {
    connect(std::make_unique<Connection>(context_.io, interface_, state->index));
  }
  supervision_.set_after(supervision_period);
}

void LivePort::receive_batch() {
  const bool alive =
      connection_->receiver->receive([this](const auto& arrival) { admit(arrival); });
  ingress_.end_batch();
  if (!alive) disconnect();
}

void LivePort::admit(const Receiver::Arrival& arrival) {
  if (!arrival.is_whole) {
    ingress_.refuse(port_, "truncated");
  } else if (arrival.offload) {
    absorb_offload(context_.frames, arrival.bytes, *arrival.offload, arrived_);
    for (Frame& frame : arrived_) ingress_.receive(port_, std::move(frame));
    arrived_.clear();
  } else {
    Frame frame = context_.frames.frame(arrival.bytes);
    frame.marks().exceeded_mtu = exceeds_mtu(frame.size());
    ingress_.receive(port_, std::move(frame));
  }
}

bool LivePort::exceeds_mtu(std::size_t frame_size) {
  constexpr std::size_t largest_jumbo = 16'384;
  const auto exceeds = [&] { return frame_size > mtu_.value_or(0) + EthernetView::max_size; };
  if (exceeds() && frame_size <= largest_jumbo) read_mtu();  // it may have been raised just now
  return exceeds();
}

void LivePort::read_mtu() {
  if (const auto mtu = probe_.mtu_of(interface_)) mtu_ = mtu;
}

Refused LivePort::send(Frame frame) {
  if (!connection_) return refuse("link_down");
  // Datagrams that will be joined need one plan between them, which the sender makes.
  std::optional<VirtioHeader> offload;
  if (!frame.marks().joinable || frame.size() > mtu_.value_or(0) + EthernetView::untagged_size) {
    offload = plan(frame);
    if (!offload) return refuse(too_big);
  }
  if (queue_.full()) flush();
  if (!queue_.push({.frame = std::move(frame), .offload = offload})) return refuse("queue_full");
  return std::nullopt;
}

std::optional<VirtioHeader> LivePort::plan(const Frame& frame) {
  if (const auto offload = plan_offload(frame, mtu_.value_or(0))) return offload;
  read_mtu();
  const auto offload = plan_offload(frame, mtu_.value_or(0));
  if (!offload) explain_too_big(frame);
  return offload;
}

void LivePort::explain_too_big(const Frame& frame) {
  const auto transport = Transport::find(frame);
  if (frame.marks().exceeded_mtu && transport && !transport->is_tcp()) {
    if (std::exchange(context_.has_advised_raw, true)) return;
    log_warning(
        "a host has merged UDP datagrams, whose size libpcap hides; such frames are dropped as "
        "too_big. Run the switch with --io raw");
  } else if (!std::exchange(has_warned_of_mtu_, true)) {
    log_warning(fmt::format(
        "port {}: a frame of {} bytes does not fit the MTU of '{}', {}; such frames are dropped as "
        "too_big",
        port_.value(), frame.size(), interface_, mtu_.value_or(0)));
  }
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
  if (connection_) tally().kernel_drops += connection_->receiver->take_kernel_drops();
}

void LivePort::supervise() {
  try {
    follow_interface();
  } catch (const RunError& error) {
    log_warning(fmt::format("port {}: {}; trying again", port_.value(), error.what()));
  }
  supervision_.set_after(opening_.valid() ? opening_poll : supervision_period);
}

void LivePort::follow_interface() {
  if (opening_.valid()) {
    if (opening_.wait_for(0s) != std::future_status::ready) return;
    connect(opening_.get());
    log_note(fmt::format("port {}: interface '{}' is attached", port_.value(), interface_));
  }
  const auto current = probe_.state_of(interface_);
  if (connection_ && (!current || current->index != connection_->index)) disconnect();
  if (!current) return;

  mtu_ = current->mtu;
  if (!connection_ && current->is_usable()) {
    opening_ =
        std::async(std::launch::async, [io = context_.io, name = interface_, index = current->index,
                                        earlier = std::move(closing_)] {
          if (earlier.valid()) earlier.wait();  // here, so that the loop never waits for it
          return std::make_unique<Connection>(io, name, index);
        });
  }
}

void LivePort::connect(std::unique_ptr<Connection> connection) {
  connection_ = std::move(connection);
  watch_.emplace(context_.loop, connection_->receiver->descriptor(), [this] { receive_batch(); });
}

void LivePort::disconnect() {
  log_warning(fmt::format("port {}: interface '{}' is gone; waiting for it to come back",
                          port_.value(), interface_));
  collect_kernel_drops();
  watch_.reset();
  closing_ = std::async(std::launch::async,
                        [connection = std::move(connection_)]() mutable { connection.reset(); });
  for (; !queue_.empty(); queue_.pop()) refuse("link_down");
}

}  // namespace triode
