// Completes the segmentation and checksums that offloads left undone in a received frame.
// Untunnelled TCP stays merged, and untunnelled TCP and UDP checksums stay unfinished, because the
// sending port can recognise both from the bytes.
#pragma once

#include "triode/emu_core/fabric/device.hpp"
#include "triode/pcap_io/live/virtio_header.hpp"

namespace triode {

// Gives `ingress` the frames that arrived as `bytes`, which nothing else may share. Returns false,
// and gives it none, if they were merged and cannot be segmented.
[[nodiscard]] bool resolve_offload(FramePool& pool, Payload bytes, const VirtioHeader& offload,
                                   Ingress& ingress, Port port);

}  // namespace triode
