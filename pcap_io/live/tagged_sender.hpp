// A packet socket makes room beyond the MTU for one 802.1Q tag, but not for an 802.1ad tag or for a
// second one. Linux's bridge has no such limit, as it forwards frames that it has received, whose
// outer tag travels apart. So those frames take that way too: they are written into a tap of our
// own, whose ingress filter redirects them to the interface.
#pragma once

#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/net/frame.hpp"
#include "triode/pcap_io/live/virtio_header.hpp"

namespace triode {

class TaggedSender {
 public:
  // Whether the frame, or each of its segments, is too large for a packet socket. It fits the MTU.
  static bool is_needed_for(const Frame& frame, const VirtioHeader& offload, std::size_t mtu);

  // The tap goes with this object, or with the process. Throws a RunError.
  explicit TaggedSender(int interface_index);

  [[nodiscard]] bool send(const Frame& frame, const VirtioHeader& offload) const;

 private:
  Descriptor tap_;
};

}  // namespace triode
