// Decodes the aggregation messages in a captured frame, which may be truncated or merged by
// offload.
#pragma once

#include <functional>
#include <set>

#include "triode/aggregation/wire/control.hpp"
#include "triode/aggregation/wire/tickets.hpp"

namespace triode {

// A message, as far as the capture shows it.
struct ObservedMessage {
  enum class Completeness : std::uint8_t {
    whole,        // a `full` datagram, with its trailer
    plain,        // a `plain` one, which has only a header
    header_only,  // a `full` one whose trailer a snap length cut off
    inferred,     // one of several that offload merged, beyond what the snap length left
  };

  Completeness completeness = Completeness::whole;
  // The ranks in a contribution: one, or several from a partial.
  [[nodiscard]] RankSet senders() const {
    return RankSet{message.source} | (message.relays > 0 ? message.ranks : RankSet{});
  }

  // The end that is the job's root, or is nearer to it.
  [[nodiscard]] Ipv4Address switch_address() const {
    return message.is_from_root() ? source : destination;
  }

  Message message;            // with no trailer, it has no epoch, and no `ranks` but its source
  std::size_t sum_count = 0;  // src_cnt
  std::optional<RunSettings> terms;  // of an offer
  std::optional<Assignment> assignment;
  bool is_marked = false;  // by ECN, here or on its way
  Ipv4Address source;
  Ipv4Address destination;
};

// Calls `visit` for each message in the frame. A message with a trailer is recognised on any UDP
// port, and others only on `ports`. Returns false if a datagram on those ports had its header cut
// off.
bool for_each_message(const Frame& frame, const std::set<std::uint16_t>& ports,
                      const std::function<void(const ObservedMessage&)>& visit);

}  // namespace triode
