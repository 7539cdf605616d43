// Encodes a switch's aggregation messages, and sends them as UDP frames.
#pragma once

#include <boost/container/small_vector.hpp>

#include "triode/aggregation/wire/control.hpp"
#include "triode/chip/programs/bridge.hpp"
#include "triode/emu_core/net/datagram.hpp"
#include "triode/packet_threads/thread.hpp"

namespace triode {

// Where a worker's packet came from, which is all that it takes to answer.
using ReturnAddress = Recipient;

using ReturnAddresses = boost::container::small_vector<ReturnAddress, 16>;

// A worker's packet, checked and decoded.
struct ReceivedMessage {
  Message message;
  Payload values;
  ReturnAddress origin;
  bool is_marked = false;  // by ECN, on its way here
};

class MessageSender {
 public:
  // A message that is encoded once, to be sent to many.
  struct EncodedMessage {
    HeaderBytes header;
    TrailerBytes trailer;
    Payload values;
    bool joinable;  // a port may merge it with its neighbours, for segmentation offload
    Ecn ecn;
  };

  MessageSender(const SwitchAddress& self, const Bridge& bridge, std::uint16_t udp_port,
                Format format)
      : bridge_{bridge.closes_ways() ? &bridge : nullptr},
        self_{.mac = self.mac, .ip = self.ip, .udp_port = udp_port},
        format_{format} {}

  [[nodiscard]] Ipv4Address address() const { return self_.ip; }
  [[nodiscard]] std::uint16_t udp_port() const { return self_.udp_port; }

  // Fills in the message's count of values, and the source of one that is from the root.
  [[nodiscard]] EncodedMessage pack(Message message, Payload values = {}) const;
  // The same for a control message, with one of the bodies of control.hpp.
  [[nodiscard]] EncodedMessage pack(Thread& thread, const Message& message,
                                    const auto& body) const {
    return pack(message, thread.frames().payload(body.encode()));
  }
  // Answers `question`, and repeats its job, epoch and block.
  [[nodiscard]] EncodedMessage pack_refusal(Thread& thread, const Message& question,
                                            const Refusal& refusal) const;

  void send(Thread& thread, Destination destination, const Endpoint& to, const VlanTags& tags,
            const EncodedMessage& encoded, bool may_merge = true) const;
  void send(Thread& thread, const ReturnAddress& worker, const EncodedMessage& encoded) const {
    send(thread, worker.port, worker.endpoint, worker.tags, encoded, worker.takes_merged);
  }
  void send(Thread& thread, const ReturnAddresses& workers, const EncodedMessage& encoded) const;
  void send_to_group(Thread& thread, Ipv4Address group, const VlanTags& tags,
                     const EncodedMessage& encoded, bool may_merge) const {
    send(thread, Destination::all(), listeners_of(group), tags, encoded, may_merge);
  }
  // Sends to the group's address, but only out of this worker's port.
  void send_to_group_by(Thread& thread, const ReturnAddress& worker, Ipv4Address group,
                        const EncodedMessage& encoded) const {
    send(thread, worker.port, listeners_of(group), worker.tags, encoded, worker.takes_merged);
  }
  // Sends nothing if the question came through a partial, which could not act on a refusal. Its
  // workers will ask the root directly.
  void refuse(Thread& thread, const ReceivedMessage& question, const Refusal& refusal) const {
    if (question.message.relays > 0) return;
    send(thread, question.origin, pack_refusal(thread, question.message, refusal));
  }

 private:
  [[nodiscard]] Endpoint listeners_of(Ipv4Address group) const {
    return {.mac = MacAddress::of_group(group), .ip = group, .udp_port = self_.udp_port};
  }
  const Bridge* bridge_;  // null if every frame may leave by every port
  Endpoint self_;
  Format format_;
};

}  // namespace triode
