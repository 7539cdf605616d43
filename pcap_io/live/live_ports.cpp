#include "triode/pcap_io/live/live_ports.hpp"

#include <linux/rtnetlink.h>

#include <algorithm>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

LivePorts::LivePorts(EventLoop& loop, FramePool& frames, std::optional<Io> io, std::size_t count)
    : context_{.loop = loop, .frames = frames, .io = io, .port_count = count},
      link_events_{RTNLGRP_LINK},
      watch_{loop, link_events_.descriptor(), [this] { read_events(); }} {}

LivePorts::~LivePorts() {
  for (const auto& [number, port] : ports_) port->begin_closing();
}

LivePort& LivePorts::add(LiveIngress& ingress, Port port, std::string interface) {
  context_.port_count = std::max(context_.port_count, ports_.size() + 1);
  return *(ports_[port] =
               std::make_unique<LivePort>(context_, ingress, port, std::move(interface)));
}

void LivePorts::remove(Port port, std::shared_ptr<void> held) {
  closing_.remove_if([](const auto& earlier) { return earlier->is_closed(); });
  closing_.emplace_back(std::move(ports_.extract(port).mapped()))->retire(std::move(held));
}

void LivePorts::finish_opening() {
  for (const auto& [number, port] : ports_) port->finish_opening();
  if (context_.io == Io::pcap && std::ranges::any_of(ports_, [](const auto& each) {
        return each.second->needs_packet_socket();
      })) {
    log_note(
        "libpcap cannot see that a sender has merged UDP datagrams, and small ones then arrive as "
        "one; without --io, each interface is opened in the way that is right for it");
  }
}

void LivePorts::follow_interfaces() {
  for (const auto& [number, port] : ports_) port->follow_interface();
}

void LivePorts::collect_kernel_drops() {
  for (const auto& [number, port] : ports_) port->collect_kernel_drops();
}

void LivePorts::read_events() {
  const bool is_complete = link_events_.read_events([&](nlmsghdr& message) {
    const auto event = InterfaceState::in(message);
    if (!event) return;
    for (const auto& [number, port] : ports_) port->on_link_event(*event);
  });
  if (!is_complete) follow_interfaces();
}

}  // namespace triode
