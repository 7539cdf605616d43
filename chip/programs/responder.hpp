// Public header. The switch as a host: it answers ARP and ping for its own address.
#pragma once

#include <optional>

#include "triode/chip/core/chip.hpp"

namespace triode {

// Why an IPv4 packet for the switch itself cannot be used, if it cannot.
std::optional<DropReason> fault_in(const PacketThread& thread, const EthernetView& ethernet,
                                   const Ipv4View& ip);

// The same for a UDP datagram, whose own checksum is checked too.
std::optional<DropReason> fault_in(PacketThread& thread, const DatagramView& view);

// Broadcasts an ARP request for `wanted` on one port.
void ask_by_arp(Thread& thread, Port port, const SwitchAddress& self, Ipv4Address wanted);

// Answers or drops a frame that is addressed to the switch. Returns nothing for any other.
std::optional<Verdict> respond(PacketThread& thread, const EthernetView& ethernet,
                               const SwitchAddress& self);

}  // namespace triode
