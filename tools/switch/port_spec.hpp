#pragma once

#include <string>
#include <string_view>

#include "triode/emu_core/fabric/port.hpp"

namespace triode {

// "1@veth1" or "2@in.pcap": a port, and the interface or file that feeds it.
struct PortSpec {
  // Throws an InputError.
  static PortSpec parse(std::string_view text);

  Port port;
  std::string source;
};

}  // namespace triode
