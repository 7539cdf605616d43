// Public header.
//
// The switch as a host: it answers ARP and ping for its own address.
#pragma once

#include <optional>

#include "triode/chip/chip.hpp"

namespace triode {

// Why an IPv4 packet for the switch itself cannot be used, if it cannot.
std::optional<DropReason> fault_in(const PacketThread& thread, const EthernetView& ethernet,
                                   const Ipv4View& ip);

// The same for a datagram, whose own checksum counts too.
std::optional<DropReason> fault_in(PacketThread& thread, const DatagramView& view);

// Asks, on a port, who has an address.
void ask_by_arp(Thread& thread, Port port, const SwitchAddress& self, Ipv4Address wanted);

// Deals with a frame that is meant for the switch. Returns nothing for any other.
std::optional<Verdict> respond(PacketThread& thread, const EthernetView& ethernet,
                               const SwitchAddress& self);

}  // namespace triode
