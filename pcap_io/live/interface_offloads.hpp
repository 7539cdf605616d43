// Which offloads can have changed the frames that arrive at an interface, and so how a port should
// receive from it.
#pragma once

#include <cstdint>
#include <string>

#include "triode/pcap_io/live/interface.hpp"

namespace triode {

// How a port receives: through libpcap, or from a packet socket of its own.
enum class Io : std::uint8_t { pcap, raw };

struct InterfaceOffloads {
  static InterfaceOffloads of(const InterfaceProbe& probe, const InterfaceState& state);

  // libpcap, unless it would hide offload metadata that is needed to forward frames unaltered.
  [[nodiscard]] Io preferred_io() const {
    return is_virtual || merges_udp || leaves_stale_checksums ? Io::raw : Io::pcap;
  }

  // Senders are on this machine, so no NIC does the checksums and segmentation that they offload.
  bool is_virtual = false;
  bool merges = false;  // the interface merges received frames: GRO or LRO
  bool merges_udp = false;
  bool leaves_stale_checksums = false;
};

// Advice for the user on how to stop merged frames that a port which receives by `io` cannot
// segment.
std::string cure_for_merged_frames(const InterfaceProbe& probe, const InterfaceState& state, Io io,
                                   bool is_tcp);

}  // namespace triode
