#include "triode/experiments/sim/simulated_host.hpp"

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

std::uint16_t SimulatedHost::listen(Listener listener) {
  listen_at(next_free_port_, std::move(listener));
  return next_free_port_++;
}

void SimulatedHost::listen_at(std::uint16_t udp_port, Listener listener) {
  if (udp_port == 0 || !listeners_.emplace(udp_port, std::move(listener)).second) {
    throw InputError{"a host has run out of UDP ports; put fewer workers or flows on it"};
  }
}

void SimulatedHost::transmit(const Ends& ends, Bytes header, Payload payload, Bytes trailer) {
  const Route route{.from = {.mac = address_.mac, .ip = address_.ip, .udp_port = ends.own_port},
                    .to = {.mac = ends.label.value_or(MacAddress::derived_from(ends.to)),
                           .ip = ends.to,
                           .udp_port = ends.their_port}};
  uplink_.receive(port_, make_datagram(frames_, route, header, std::move(payload), trailer));
}

// Every frame of a simulation comes from make_datagram(), so its headers are all in one piece.
Refused SimulatedHost::send(Frame frame) {
  ++tally().frames_out;
  const auto view = DatagramView::parse(frame.headers());
  if (!view || view->ip.destination() != address_.ip) return std::nullopt;
  const auto listener = listeners_.find(view->udp.destination_port());
  if (listener != listeners_.end()) listener->second(frame, *view);
  return std::nullopt;
}

}  // namespace triode
