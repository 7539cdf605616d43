// Queries and configures Linux network interfaces, by ioctl and netlink.
#pragma once

#include <net/if.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "triode/emu_core/time/units.hpp"
#include "triode/pcap_io/live/netlink.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

struct InterfaceState {
  // The other end of a veth, or the interface that a virtual one stands on.
  struct Peer {
    int index = 0;
    std::optional<std::int32_t> namespace_id;  // if the peer is in another namespace
  };

  // Nothing, unless the message reports a new, changed or deleted interface.
  static std::optional<InterfaceState> in(nlmsghdr& message);

  [[nodiscard]] bool is_usable() const { return is_up && is_ethernet; }

  std::string name;
  int index = 0;  // changes if the interface is deleted and made again
  std::size_t mtu = 0;
  bool is_up = false;
  bool has_carrier = false;
  bool is_ethernet = false;
  std::string kind;  // such as "veth" or "tun"; empty for a NIC
  Peer peer;
};

// Refuses, with an InputError, a name that is not fit for a new interface.
void require_interface_name(const std::string& name);

// An ioctl request for the interface. A name that is too long is left empty, so that the call
// fails.
ifreq ifreq_for(const std::string& name);

// Looks at interfaces by name, in the network namespace in which it was made.
class InterfaceProbe {
 public:
  InterfaceProbe();

  [[nodiscard]] std::optional<InterfaceState> state_of(const std::string& name) const;
  [[nodiscard]] std::optional<std::size_t> mtu_of(const std::string& name) const;
  // Nothing, unless it is a veth whose other end this process may look at.
  [[nodiscard]] std::optional<std::string> name_of_peer(const InterfaceState& state) const;
  bool ask(unsigned long command, ifreq& request) const;
  // Brings the interface up, with these of the IFF_ flags too. Throws a RunError.
  void bring_up(const std::string& name, unsigned more_flags = 0) const;

 private:
  [[nodiscard]] std::optional<InterfaceState> state_from(const NetlinkRequest& request) const;

  Descriptor socket_;
  NetlinkSocket netlink_;
};

// A packet socket that receives nothing. A RunError says which privilege is missing.
Descriptor open_packet_socket();

// Waits until all the interfaces exist and are up. A RunError names one that misses the timeout.
// With no timeout it does not wait, and only logs which are missing.
void await_interfaces(std::span<const std::string> names, std::optional<Duration> timeout);

// Disables IPv6 on an interface, if permitted, so that this host sends no announcements there.
void silence_ipv6_on(const std::string& name);

}  // namespace triode
