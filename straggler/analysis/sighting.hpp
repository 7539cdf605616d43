#pragma once

#include <functional>
#include <set>

#include "triode/aggregation/wire/control.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {

// A message of the aggregation protocol, as far as an onlooker can make it out.
struct Sighting {
  enum class Clarity : std::uint8_t {
    whole,        // a `full` datagram, with its trailer
    plain,        // a `plain` one, which has only a header
    header_only,  // a `full` one whose trailer a snap length cut off
    inferred,     // one of several that offload merged, beyond what the snap length left
  };

  Clarity clarity = Clarity::whole;
  // A contribution's: one rank, or several from a partial.
  [[nodiscard]] RankSet senders() const {
    return RankSet{message.source} | (message.relays > 0 ? message.ranks : RankSet{});
  }

  // The end that is the job's root, or is nearer to it.
  [[nodiscard]] Ipv4Address switch_address() const {
    return message.is_from_root() ? source : destination;
  }

  Message message;             // with no trailer, it has no epoch, and no `ranks` but its source
  std::size_t sum_count = 0;   // src_cnt
  std::optional<Terms> terms;  // of an offer
  Ipv4Address source;
  Ipv4Address destination;
};

// Calls `visit` for each message in the frame. A trailer identifies one on any UDP port; the others
// are looked for on `ports`. Returns false for a datagram there whose header was cut off.
bool for_each_sighting(const Frame& frame, const std::set<std::uint16_t>& ports,
                       const std::function<void(const Sighting&)>& visit);

}  // namespace triode
