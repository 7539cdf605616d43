// What partials and copiers share: who is below them, and the way to the node above.
#pragma once

#include <utility>

#include "triode/aggregation/roles/job.hpp"
#include "triode/aggregation/roles/message_sender.hpp"
#include "triode/chip/programs/bridge.hpp"

namespace triode {

// A set of the workers below this switch. It starts afresh when a packet has another epoch.
struct WorkerGroup {
  // Adds the packet's ranks, and returns those that were not in the set.
  RankSet add(const ReceivedMessage& packet) {
    if (epoch != packet.message.epoch) *this = {.epoch = packet.message.epoch};
    tags = packet.origin.tags;
    return packet.message.ranks - std::exchange(ranks, ranks | packet.message.ranks);
  }

  RankSet ranks;
  Epoch epoch;
  VlanTags tags;
};

// Sends messages to the node above: a partial's parent, or a copier's feeder.
class UpstreamSender : Pinned {
 public:
  UpstreamSender(Bridge& bridge, const MessageSender& sender, const SwitchAddress& node)
      : bridge_{bridge},
        sender_{sender},
        to_{.mac = node.mac, .ip = node.ip, .udp_port = sender.udp_port()} {}

  [[nodiscard]] Ipv4Address ip() const { return to_.ip; }

  void send(Thread& thread, Message message, Payload values, const VlanTags& tags) {
    ++message.relays;
    const auto port = bridge_.port_of(thread, to_.mac, tags);
    sender_.send(thread, port ? Destination{*port} : Destination::all(), to_, tags,
                 sender_.pack(message, std::move(values)));
  }

 private:
  Bridge& bridge_;
  const MessageSender& sender_;
  Endpoint to_;
};

}  // namespace triode
