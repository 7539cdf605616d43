#include "triode/aggregation/roles/courier.hpp"

#include "triode/emu_core/net/datagram.hpp"

namespace triode {

Courier::Parcel Courier::pack(Message message, Payload values) const {
  if (message.is_from_root()) message.source = root_rank;
  message.value_count = values.size() / bytes_per_value;
  // A plain job's clients may read the wire itself, where joined datagrams would show as one.
  return {.header = encode_header(message),
          .trailer = encode_trailer(message),
          .values = std::move(values),
          .joinable = format_ == Format::full && message.kind == MessageKind::result};
}

Courier::Parcel Courier::pack_refusal(Thread& thread, const Message& question,
                                      const Refusal& refusal) const {
  return pack({.kind = MessageKind::refusal,
               .job = question.job,
               .epoch = question.epoch,
               .block = question.block},
              thread.frames().payload(refusal.encode()));
}

void Courier::send_to_group(Thread& thread, Ipv4Address group, const VlanTags& tags,
                            const Parcel& parcel, bool may_merge) const {
  send(thread, Destination::all(), listeners_of(group), tags, parcel, may_merge);
}

void Courier::send(Thread& thread, Destination destination, const Endpoint& to,
                   const VlanTags& tags, const Parcel& parcel, bool may_merge) const {
  const Route route{.from = self_, .to = to, .tags = tags};
  const Bytes trailer = format_ == Format::full ? Bytes{parcel.trailer} : Bytes{};
  Frame frame = make_datagram(thread.frames(), route, parcel.header, parcel.values, trailer);
  frame.marks().joinable = parcel.joinable && may_merge;
  thread.emit(destination, std::move(frame));
}

}  // namespace triode
