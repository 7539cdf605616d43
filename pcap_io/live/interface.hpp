// What the kernel says of a network interface.
#pragma once

#include <net/if.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/time/units.hpp"
#include "triode/pcap_io/live/netlink.hpp"

namespace triode {

struct InterfaceState {
  // The other end of a veth, or the interface that a virtual one stands on.
  struct Peer {
    int index = 0;
    std::optional<std::int32_t> namespace_id;  // if it is in another
  };

  // Nothing, unless the message tells of an interface that has come, changed or gone.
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

// A name that is too long is left out, so that the kernel knows no such interface.
ifreq request_about(const std::string& name);

// Looks at interfaces by name, in the network namespace in which it was made.
class InterfaceProbe {
 public:
  InterfaceProbe();

  [[nodiscard]] std::optional<InterfaceState> state_of(const std::string& name) const;
  [[nodiscard]] std::optional<std::size_t> mtu_of(const std::string& name) const;
  // Nothing, unless it is a veth whose other end this process may look at.
  [[nodiscard]] std::optional<std::string> name_of_peer(const InterfaceState& state) const;
  bool ask(unsigned long question, ifreq& request) const;
  // Brings the interface up, with these of the IFF_ flags too. Throws a RunError.
  void bring_up(const std::string& name, unsigned more_flags = 0) const;

 private:
  [[nodiscard]] std::optional<InterfaceState> state_from(const NetlinkRequest& request) const;

  Descriptor socket_;
  NetlinkSocket netlink_;
};

// A packet socket that receives nothing. A RunError says which privilege is missing.
Descriptor open_packet_socket();

// Waits until all the interfaces exist and are up. A RunError names one that is not in time.
// With no patience at all, it only says which are still to come.
void await_interfaces(std::span<const std::string> names, std::optional<Duration> patience);

// Keeps this host from announcing itself on an interface, if it may.
void silence_ipv6_on(const std::string& name);

}  // namespace triode
