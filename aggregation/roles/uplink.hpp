// What partials and copiers share: who is below them, and the way to the node above.
#pragma once

#include <utility>

#include "triode/aggregation/roles/courier.hpp"
#include "triode/aggregation/roles/job.hpp"
#include "triode/chip/programs/bridge.hpp"

namespace triode {

// Some of the workers below, in the latest run that we have heard of.
struct Crew {
  // Returns those that are new.
  RankSet add(const Received& packet) {
    if (epoch != packet.message.epoch) *this = {.epoch = packet.message.epoch};
    tags = packet.origin.tags;
    return packet.message.ranks - std::exchange(ranks, ranks | packet.message.ranks);
  }

  RankSet ranks;
  Epoch epoch;
  VlanTags tags;
};

class Upstream : Pinned {
 public:
  Upstream(Bridge& bridge, const Courier& courier, const SwitchAddress& node,
           std::uint16_t udp_port)
      : bridge_{bridge},
        courier_{courier},
        to_{.mac = node.mac, .ip = node.ip, .udp_port = udp_port} {}

  [[nodiscard]] Ipv4Address ip() const { return to_.ip; }
  [[nodiscard]] std::uint16_t udp_port() const { return to_.udp_port; }

  void send(Thread& thread, Message message, Payload values, const VlanTags& tags) {
    ++message.relays;
    const auto port = bridge_.port_of(thread, to_.mac, tags);
    courier_.send(thread, port ? Destination{*port} : Destination::all(), to_, tags,
                  courier_.pack(message, std::move(values)));
  }

 private:
  Bridge& bridge_;
  const Courier& courier_;
  Endpoint to_;
};

}  // namespace triode
