#include "triode/aggregation/roles/courier.hpp"

#include "triode/emu_core/net/datagram.hpp"

namespace triode {

Courier::Parcel Courier::pack(Message message, Payload values) const {
  message.source = root_rank;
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

void Courier::send(Thread& thread, const Origin& worker, const Parcel& parcel) const {
  emit(thread, worker.port, {.from = self_, .to = worker.endpoint, .tags = worker.tags}, parcel);
}

void Courier::send_to_group(Thread& thread, Ipv4Address group, const VlanTags& tags,
                            const Parcel& parcel) const {
  const Endpoint listeners{
      .mac = MacAddress::of_group(group), .ip = group, .udp_port = self_.udp_port};
  emit(thread, Destination::all(), {.from = self_, .to = listeners, .tags = tags}, parcel);
}

void Courier::emit(Thread& thread, Destination destination, const Route& route,
                   const Parcel& parcel) const {
  const Bytes trailer = format_ == Format::full ? Bytes{parcel.trailer} : Bytes{};
  Frame frame = make_datagram(thread.frames(), route, parcel.header, parcel.values, trailer);
  frame.marks().joinable = parcel.joinable;
  thread.emit(destination, std::move(frame));
}

}  // namespace triode
