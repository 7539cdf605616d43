// Converts captured frames of other link types to Ethernet.
#pragma once

#include <vector>

#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {

// Gives a Linux cooked, raw IP or loopback frame an Ethernet header in place of its own. Its bytes
// then lie in `storage`. Any other frame is left as it is.
//
// A MAC address that the frame does not hold is derived from its IP address, as a switch's own is.
void convert_to_ethernet(CapturedFrame& frame, std::vector<std::uint8_t>& storage);

}  // namespace triode
