#pragma once

#include "triode/aggregation/wire/control.hpp"
#include "triode/aggregation/wire/message.hpp"
#include "triode/emu_core/net/datagram.hpp"
#include "triode/packet_threads/thread.hpp"

namespace triode {

// Where a worker's packet came from, which is all that it takes to answer.
struct Origin {
  Port port;
  Endpoint endpoint;
  VlanTags tags;
  bool takes_merged = true;
};

// A worker's packet, checked and decoded.
struct Received {
  Message message;
  Payload values;
  Origin origin;
};

// Puts a switch's messages into frames.
class Courier {
 public:
  // A message that is encoded once, to be sent to many.
  struct Parcel {
    HeaderBytes header;
    TrailerBytes trailer;
    Payload values;
    bool joinable;
  };

  Courier(Endpoint self, Format format) : self_{self}, format_{format} {}

  [[nodiscard]] Ipv4Address address() const { return self_.ip; }

  // Fills in the message's count of values, and the source of one that is from the root.
  [[nodiscard]] Parcel pack(Message message, Payload values = {}) const;
  // Answers `question`, and repeats its job, epoch and block.
  [[nodiscard]] Parcel pack_refusal(Thread& thread, const Message& question,
                                    const Refusal& refusal) const;

  void send(Thread& thread, Destination destination, const Endpoint& to, const VlanTags& tags,
            const Parcel& parcel, bool may_merge = true) const;
  void send(Thread& thread, const Origin& worker, const Parcel& parcel) const {
    send(thread, worker.port, worker.endpoint, worker.tags, parcel, worker.takes_merged);
  }
  void send_to_group(Thread& thread, Ipv4Address group, const VlanTags& tags, const Parcel& parcel,
                     bool may_merge) const;
  // By the port of this one worker alone.
  void send_to_group_by(Thread& thread, const Origin& worker, Ipv4Address group,
                        const Parcel& parcel) const {
    send(thread, worker.port, listeners_of(group), worker.tags, parcel, worker.takes_merged);
  }
  // A partial has no use for a refusal. Its workers will ask for themselves.
  void refuse(Thread& thread, const Received& question, const Refusal& refusal) const {
    if (question.message.relays > 0) return;
    send(thread, question.origin, pack_refusal(thread, question.message, refusal));
  }

 private:
  [[nodiscard]] Endpoint listeners_of(Ipv4Address group) const {
    return {.mac = MacAddress::of_group(group), .ip = group, .udp_port = self_.udp_port};
  }
  Endpoint self_;
  Format format_;
};

}  // namespace triode
