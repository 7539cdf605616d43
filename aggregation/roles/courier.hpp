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
};

// A worker's packet, checked and decoded.
struct Received {
  Message message;
  Payload values;
  Origin origin;
};

// Puts the root's messages into frames.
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

  // Fills in the message's source and its count of values.
  [[nodiscard]] Parcel pack(Message message, Payload values = {}) const;
  // Answers `question`, and repeats its job, epoch and block.
  [[nodiscard]] Parcel pack_refusal(Thread& thread, const Message& question,
                                    const Refusal& refusal) const;

  void send(Thread& thread, const Origin& worker, const Parcel& parcel) const;
  void send_to_group(Thread& thread, Ipv4Address group, const VlanTags& tags,
                     const Parcel& parcel) const;
  void refuse(Thread& thread, const Received& question, const Refusal& refusal) const {
    send(thread, question.origin, pack_refusal(thread, question.message, refusal));
  }

 private:
  void emit(Thread& thread, Destination destination, const Route& route,
            const Parcel& parcel) const;

  Endpoint self_;
  Format format_;
};

}  // namespace triode
