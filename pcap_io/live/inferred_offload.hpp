#pragma once

#include <cstddef>

#include "triode/emu_core/net/bytes.hpp"
#include "triode/pcap_io/live/virtio_header.hpp"

namespace triode {

// What a port knows of the interface by which a frame came.
struct OffloadClues {
  std::size_t mtu = 0;
  bool leaves_stale_checksums = false;  // in the frames that it merges
};

// For libpcap, which hides it: the header that the kernel would have given, as far as the bytes
// show. They do not show the size of merged UDP's datagrams, nor merging within the MTU.
VirtioHeader infer_offload(Bytes frame, const OffloadClues& clues);

}  // namespace triode
