#pragma once

#include <cstdint>
#include <string>

#include "triode/pcap_io/live/interface.hpp"

namespace triode {

// How a port receives: through libpcap, or from a packet socket of its own.
enum class Io : std::uint8_t { pcap, raw };

// What offloads can have done to the frames that arrive at an interface.
struct InterfaceOffloads {
  static InterfaceOffloads of(const InterfaceProbe& probe, const InterfaceState& state);

  // libpcap, unless it would hide something that it takes to pass a frame on unaltered.
  [[nodiscard]] Io right_io() const {
    return is_virtual || merges_udp || leaves_stale_checksums ? Io::raw : Io::pcap;
  }

  // Its senders are on this machine, and leave their work to a NIC that no frame crosses.
  bool is_virtual = false;
  bool merges = false;  // by itself: GRO or LRO
  bool merges_udp = false;
  bool leaves_stale_checksums = false;
};

// What makes the merged frames stop, if a port that receives by `io` cannot cut them apart.
std::string cure_for_merged_frames(const InterfaceProbe& probe, const InterfaceState& state, Io io,
                                   bool is_tcp);

}  // namespace triode
