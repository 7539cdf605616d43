// Public header. A program's way to the controller, which is whoever reads the switch's packets
// through its control socket.
#pragma once

#include "triode/packet_threads/program.hpp"

namespace triode {

// Sends a copy of the packet as it stands, with the port that it came in by. The thread's verdict
// still decides what becomes of the packet itself.
void send_to_controller(PacketThread& thread);

}  // namespace triode
