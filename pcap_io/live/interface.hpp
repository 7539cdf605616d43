// What the kernel says of a network interface.
#pragma once

#include <net/if.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

struct InterfaceState {
  int index = 0;  // changes if the interface is deleted and made again
  std::size_t mtu = 0;
  bool is_up = false;
  bool is_ethernet = false;

  [[nodiscard]] bool is_usable() const { return is_up && is_ethernet; }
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
  bool ask(unsigned long question, ifreq& request) const;

 private:
  Descriptor socket_;
};

// A packet socket that receives nothing. A RunError says which privilege is missing.
Descriptor open_packet_socket();

// Waits until all the interfaces exist and are up. A RunError names one that is not in time.
// With no patience at all, it only says which are still to come.
void await_interfaces(std::span<const std::string> names, std::optional<Duration> patience);

// Keeps this host from announcing itself on an interface, if it may.
void silence_ipv6_on(const std::string& name);

}  // namespace triode
