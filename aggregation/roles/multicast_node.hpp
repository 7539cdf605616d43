// One node's part of the multicast tree that carries results down to the workers.
//
// A worker whose feeder is a copier subscribes there, and each copier passes on the ranks that
// have subscribed to it. So every node learns its branches, and learns them again after a restart,
// as workers subscribe anew whenever a result is overdue.
#pragma once

#include "triode/aggregation/roles/message_sender.hpp"
#include "triode/chip/core/chip.hpp"

namespace triode {

class MulticastNode : Pinned {
 public:
  MulticastNode(Chip& chip, const MessageSender& sender);

  void subscribe(Thread& thread, const ReceivedMessage& subscription);

  // Sends one copy down each branch that leads to any of `ranks`. Returns the ranks to which no
  // branch is known.
  RankSet send(Thread& thread, Epoch epoch, const RankSet& ranks,
               const MessageSender::EncodedMessage& encoded);

 private:
  struct Branch {
    RankSet ranks;
    ReturnAddress origin;
    Epoch epoch;
  };

  const MessageSender& sender_;
  SharedArray<Branch> branches_;  // by rank
};

}  // namespace triode
