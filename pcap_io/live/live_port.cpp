#include "triode/pcap_io/live/live_port.hpp"

#include <fmt/format.h>

#include <utility>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/pcap_io/live/packet_ring.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr Duration opening_poll = 5ms;
constexpr Duration reopening_delay = 1s;
constexpr Duration retry_delay = 100us;
constexpr std::size_t max_last_batches = 1024;

constexpr DropReason link_down{"link_down"};

}  // namespace

LivePort::LivePort(LiveContext& context, LiveIngress& ingress, Port port, std::string interface)
    : context_{context},
      ingress_{ingress},
      interface_{context.probe, port, std::move(interface)},
      follow_again_{context.loop, [this] { follow_interface(); }},
      retry_{context.loop, [this] { flush(); }} {
  if (const auto state = interface_.refresh(); state && state->is_usable()) {
    begin_opening(*state);
  }
}

std::optional<std::size_t> LivePort::mtu() const {
  return interface_.mtu() != 0 ? std::optional{interface_.mtu()} : std::nullopt;
}

std::string_view LivePort::io() const {
  if (!io_) return {};
  return io_ == Io::raw ? "raw" : "pcap";
}

Refused LivePort::send(Frame frame) {
  if (!connection_ || link_state_ != LinkState::up) {
    tally().dropped_out.add(link_down);
    return link_down;
  }
  if (io_ == Io::pcap && !frame.marks().joinable) interface_.segment_limits().note_departure(frame);
  return connection_->output.send(std::move(frame));
}

bool LivePort::takes_merged(std::size_t packet_size) const {
  return connection_ && link_state_ == LinkState::up && packet_size <= interface_.mtu() &&
         connection_->output.takes_merged();
}

Refused LivePort::send_merged(Segments datagrams) {
  return connection_->output.send_merged(std::move(datagrams));
}

void LivePort::flush() {
  if (connection_ && !connection_->output.flush() && !retry_.is_set())
    retry_.set_after(retry_delay);
}

void LivePort::receive_batch() {
  if (connection_->input.receive_batch() != PortInput::Outcome::gone) return;
  set_link_state(LinkState::gone);
  begin_closing();
  follow_again_.set_after({});
}

void LivePort::collect_kernel_drops() {
  if (connection_) tally().kernel_drops += connection_->input.receiver().take_kernel_drops();
}

// A lost carrier is reported even if the link is up again by now, as other stations may be behind
// it.
void LivePort::on_link_event(const InterfaceState& event) {
  const bool is_open = connection_ && event.index == connection_->interface_index;
  if (is_open && !event.has_carrier) set_link_state(link_state_of(event));
  if (is_open || event.name == interface_.name()) follow_interface();
}

void LivePort::follow_interface() {
  if (!poll_opening()) return;
  const auto state = interface_.refresh();
  if (connection_ &&
      (!state || state->index != connection_->interface_index || !connection_->output.is_bound())) {
    set_link_state(LinkState::gone);
  }
  if (connection_ && (link_state_ == LinkState::gone || connection_->input.io() != wanted_io())) {
    for (std::size_t left = max_last_batches; left > 0; --left) {
      if (connection_->input.receive_batch() != PortInput::Outcome::received) break;
    }
    begin_closing();
  }
  if (connection_ || !state || !state->is_usable()) {
    set_link_state(link_state_of(state));
  } else {
    begin_opening(*state);
    follow_again_.set_after(opening_poll);
  }
}

LivePort::LinkState LivePort::link_state_of(const std::optional<InterfaceState>& state) {
  if (!state) return LinkState::gone;
  if (!state->is_usable()) return LinkState::down;
  return state->has_carrier ? LinkState::up : LinkState::no_carrier;
}

void LivePort::set_link_state(LinkState state) {
  const LinkState before = std::exchange(link_state_, state);
  if (state == before) return;
  constexpr std::array words{"has its link up", "has no carrier", "is down", "is gone"};
  if (io_) {
    log_note(fmt::format("port {}: interface '{}' {}", interface_.port().value(), interface_.name(),
                         words.at(static_cast<std::size_t>(state))));
  }
  if (state == LinkState::up || before == LinkState::up)
    ingress_.change_link(state == LinkState::up);
}

Io LivePort::wanted_io() const {
  return context_.io.value_or(interface_.offloads().preferred_io());
}

void LivePort::begin_opening(const InterfaceState& state) {
  const InterfaceOffloads& offloads = interface_.offloads();
  const RingSize ring =
      RingSize::of(context_.port_count, state.mtu, offloads.is_virtual || offloads.merges);
  auto open = [this, io = wanted_io(), ring, state, earlier = std::move(closing_)] {
    if (earlier.valid()) earlier.wait();  // on this thread, so that the event loop never waits
    auto receiver = io == Io::raw ? open_raw_receiver(state.index, context_.frames, context_.batch)
                                  : open_packet_ring(state.name, ring, context_.frames);
    // NOLINTNEXTLINE(modernize-make-unique): its halves cannot be moved into place
    return std::unique_ptr<Connection>{
        new Connection{.interface_index = state.index,
                       .input = {interface_, context_.frames, ingress_, std::move(receiver), io},
                       .output = {interface_, state.index, tally()}}};
  };
  opening_ = std::async(std::launch::async, std::move(open));
}

void LivePort::finish_opening() {
  if (!opening_.valid()) return;
  connection_ = opening_.get();
  io_ = connection_->input.io();
  watch_.emplace(context_.loop, connection_->input.receiver().descriptor(),
                 [this] { receive_batch(); });
}

bool LivePort::open_in_background() {
  link_state_ = LinkState::down;
  follow_again_.set_after({});
  return opening_.valid();
}

void LivePort::retire(std::shared_ptr<void> held) {
  begin_closing();
  follow_again_.cancel();
  retry_.cancel();
  auto close = [opening = std::move(opening_), closing = std::move(closing_),
                last = std::move(held)]() mutable {
    try {
      if (opening.valid()) opening.get();
    } catch (const RunError& error) {
      log_debug(error.what());
    }
    if (closing.valid()) closing.wait();
    last.reset();
  };
  closing_ = std::async(std::launch::async, std::move(close));
}

bool LivePort::is_closed() const { return closing_.wait_for(0s) == std::future_status::ready; }

bool LivePort::poll_opening() {
  if (!opening_.valid()) return true;
  if (opening_.wait_for(0s) != std::future_status::ready) {
    follow_again_.set_after(opening_poll);
    return false;
  }
  const std::uint32_t port = interface_.port().value();
  try {
    finish_opening();
  } catch (const RunError& error) {
    log_warning(fmt::format("port {}: {}; trying again", port, error.what()));
    follow_again_.set_after(reopening_delay);
    return false;
  }
  log_note(fmt::format("port {}: interface '{}' is attached ({})", port, interface_.name(), io()));
  if (link_state_ == LinkState::gone) link_state_ = LinkState::down;
  return true;
}

void LivePort::begin_closing() {
  if (!connection_) return;
  collect_kernel_drops();
  watch_.reset();
  connection_->output.discard_waiting(link_down);
  closing_ = std::async(std::launch::async,
                        [connection = std::move(connection_)]() mutable { connection.reset(); });
}

}  // namespace triode
