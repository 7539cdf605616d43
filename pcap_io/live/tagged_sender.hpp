// Sends full-size frames that have an 802.1ad tag or two tags, which a packet socket refuses.
//
// A packet socket allows one 802.1Q tag beyond the MTU, and no other. Linux's bridge has no such
// limit, because a received frame carries its outer tag as metadata. So these frames are written
// into a tap of our own, which receives them, and whose ingress filter redirects them to the
// interface.
#pragma once

#include "triode/pcap_io/live/virtio_header.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

class TaggedSender {
 public:
  // Whether the frame, or each of its segments, is too large for a packet socket. Its IP packet
  // must fit the MTU.
  static bool is_needed_for(const Frame& frame, const VirtioHeader& offload, std::size_t mtu);

  // The tap is removed with this object, or with the process. Throws a RunError.
  explicit TaggedSender(int interface_index);

  [[nodiscard]] bool send(const Frame& frame, const VirtioHeader& offload) const;

 private:
  Descriptor tap_;
};

}  // namespace triode
