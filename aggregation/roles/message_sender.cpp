#include "triode/aggregation/roles/message_sender.hpp"

namespace triode {

MessageSender::EncodedMessage MessageSender::pack(Message message, Payload values) const {
  if (message.is_from_root()) message.source = root_rank;
  message.value_count = values.size() / bytes_per_value;
  // Plain results are never merged: clients may capture raw frames, and would see several as one.
  return {.header = encode_header(message),
          .trailer = encode_trailer(message),
          .values = std::move(values),
          .joinable = format_ == Format::full && message.kind == MessageKind::result,
          .ecn = message.ecn()};
}

MessageSender::EncodedMessage MessageSender::pack_refusal(Thread& thread, const Message& question,
                                                          const Refusal& refusal) const {
  const Message answer{.kind = MessageKind::refusal,
                       .job = question.job,
                       .epoch = question.epoch,
                       .block = question.block};
  return pack(thread, answer, refusal);
}

void MessageSender::send(Thread& thread, Destination destination, const Endpoint& to,
                         const VlanTags& tags, const EncodedMessage& encoded,
                         bool may_merge) const {
  const auto make_frame = [&](const VlanTags& own_tags) {
    const Route route{.from = self_, .to = to, .tags = own_tags, .ecn = encoded.ecn};
    const Bytes trailer = format_ == Format::full ? Bytes{encoded.trailer} : Bytes{};
    Frame frame = make_datagram(thread.frames(), route, encoded.header, encoded.values, trailer);
    frame.marks().joinable = encoded.joinable && may_merge;
    return frame;
  };
  if (bridge_ != nullptr) {
    bridge_->emit(thread, destination, tags, make_frame);
  } else {
    thread.emit(destination, make_frame(tags));
  }
}

void MessageSender::send(Thread& thread, const ReturnAddresses& workers,
                         const EncodedMessage& encoded) const {
  if (bridge_ != nullptr || !encoded.joinable) {
    for (const ReturnAddress& worker : workers) send(thread, worker, encoded);
    return;
  }
  thread.multicast({workers.data(), workers.size()}, {.from = self_,
                                                      .ecn = encoded.ecn,
                                                      .header = encoded.header,
                                                      .payload = encoded.values,
                                                      .trailer = encoded.trailer});
}

}  // namespace triode
