// Public header. A UDP datagram that goes to several receivers, with only its outer headers
// changed.
#pragma once

#include "triode/emu_core/fabric/port.hpp"
#include "triode/emu_core/net/datagram.hpp"

namespace triode {

// A receiver of datagrams, and the way to it.
struct Recipient {
  Port port;
  Endpoint endpoint;
  VlanTags tags;
  // Whether it may get several datagrams as one frame, which segmentation offload cuts again.
  bool takes_merged = true;

  bool operator==(const Recipient&) const = default;
};

// Its UDP payload is `header`, `payload` and `trailer`.
struct MulticastDatagram {
  [[nodiscard]] std::size_t size() const { return header.size() + payload.size() + trailer.size(); }
  [[nodiscard]] Frame frame_for(const Recipient& recipient, FramePool& pool) const {
    const Route route{.from = from, .to = recipient.endpoint, .tags = recipient.tags, .ecn = ecn};
    Frame frame = make_datagram(pool, route, header, payload, trailer);
    frame.marks().joinable = recipient.takes_merged;
    return frame;
  }

  Endpoint from;
  Ecn ecn = Ecn::not_capable;
  Bytes header;
  Payload payload;
  Bytes trailer;
};

}  // namespace triode
