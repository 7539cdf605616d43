// What the kernel says of a network interface.
#pragma once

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
};

// Looks at interfaces by name, in the network namespace in which it was made.
class InterfaceProbe {
 public:
  InterfaceProbe();

  [[nodiscard]] std::optional<InterfaceState> state_of(const std::string& name) const;

 private:
  Descriptor socket_;
};

// A packet socket that receives nothing. A RunError says which privilege is missing.
Descriptor open_packet_socket();

// Waits until all the interfaces exist and are up. A RunError names one that is not in time.
void await_interfaces(std::span<const std::string> names, Duration patience);

}  // namespace triode
