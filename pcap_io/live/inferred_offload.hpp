// Infers from a frame's bytes what offloads did to it, because libpcap does not say.
#pragma once

#include <cstddef>

#include "triode/pcap_io/live/virtio_header.hpp"

namespace triode {

// What a port knows of the interface by which a frame came.
struct ArrivalInterface {
  std::size_t mtu = 0;
  bool leaves_stale_checksums = false;  // in the frames that it merges
};

// The virtio header that the kernel would have given, as far as the bytes show. They do not show
// the size of merged UDP datagrams, nor that a frame within the MTU was merged.
VirtioHeader infer_offload(Bytes frame, const ArrivalInterface& arrival);

}  // namespace triode
