#include "triode/aggregation/roles/multicast_node.hpp"

namespace triode {

MulticastNode::MulticastNode(Chip& chip, const MessageSender& sender)
    : sender_{sender}, branches_{chip.array<Branch>("branches", max_workers)} {}

void MulticastNode::subscribe(Thread& thread, const ReceivedMessage& subscription) {
  const Message& message = subscription.message;
  const Branch branch{
      .ranks = message.ranks, .origin = subscription.origin, .epoch = message.epoch};
  message.ranks.for_each([&](Rank rank) { thread.write(branches_, rank.value(), branch); });
}

RankSet MulticastNode::send(Thread& thread, Epoch epoch, const RankSet& ranks,
                            const MessageSender::EncodedMessage& encoded) {
  RankSet served;
  ReturnAddresses below;
  ranks.for_each([&](Rank rank) {
    if (served.contains(rank)) return;
    const Branch branch = thread.read(branches_, rank.value());
    if (branch.epoch != epoch) return;
    below.push_back(branch.origin);
    served = served | branch.ranks;
  });
  sender_.send(thread, below, encoded);
  return ranks - served;
}

}  // namespace triode
