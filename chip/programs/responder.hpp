// The switch as a host: it answers ARP and ping for its own address.
#pragma once

#include <optional>

#include "triode/chip/chip.hpp"

namespace triode {

struct SwitchAddress {
  Ipv4Address ip;
  MacAddress mac;
};

// Why an IPv4 packet for the switch itself cannot be used, if it cannot.
std::optional<DropReason> fault_in(const PacketThread& thread, const EthernetView& ethernet,
                                   const Ipv4View& ip);

// Deals with a frame that is meant for the switch. Returns nothing for any other.
std::optional<Verdict> respond(PacketThread& thread, const EthernetView& ethernet,
                               const SwitchAddress& self);

}  // namespace triode
