// "1@veth1" or "2@in.pcap": a port, and the interface or file that feeds it.
#pragma once

#include <string>

#include "triode/emu_core/fabric/port.hpp"

namespace triode {

struct PortSpec {
  // Throws an InputError.
  static PortSpec parse(std::string_view text);

  Port port;
  std::string source;
};

}  // namespace triode
