#include "triode/aggregation/roles/copier.hpp"

#include <fmt/format.h>

#include <bit>

namespace triode {

ResultCopier::ResultCopier(Chip& chip, const SwitchAddress& address, Bridge& bridge,
                           const JobSettings& job, const SwitchAddress& feeder)
    : chip_{chip.section(fmt::format("job{}", job.id.value()))},
      sender_{address, bridge, job.udp_port, Format::full},
      feeder_{bridge, sender_, feeder},
      multicast_{chip_, sender_},
      subscribed_{chip_.array<WorkerGroup>("subscribed", 1)},
      counters_{chip_.array<CopierCounters>("copies", 1)} {}

Verdict ResultCopier::on_subscription(PacketThread& thread, const ReceivedMessage& packet) {
  multicast_.subscribe(thread, packet);
  Message message = packet.message;
  message.ranks = thread.update(subscribed_, 0, [&](WorkerGroup& group) {
    group.add(packet);
    return group.ranks;
  });
  feeder_.send(thread, message, {}, packet.origin.tags);
  return consume();
}

std::optional<DropReason> ResultCopier::copy(PacketThread& thread, const ReceivedMessage& packet) {
  Message result = packet.message;
  if (packet.origin.endpoint.ip != feeder_.ip()) return DropReason{"not_from_parent"};
  const WorkerGroup group = thread.read(subscribed_, 0);
  if (group.epoch != result.epoch) return DropReason{"wrong_epoch"};
  ++result.relays;
  MessageSender::EncodedMessage encoded = sender_.pack(result, packet.values);
  if (packet.is_marked) encoded.ecn = Ecn::congestion;
  multicast_.send(thread, result.epoch, group.ranks, encoded);
  thread.update(counters_, 0, [](CopierCounters& counters) { ++counters.results; });
  return std::nullopt;
}

Verdict ResultCopier::refuse(PacketThread& thread, const ReceivedMessage& packet) const {
  const auto above = network_order(std::bit_cast<std::uint32_t>(feeder_.ip()));
  sender_.refuse(thread, packet, {.reason = Refusal::Reason::not_the_root, .expected = above});
  return drop("not_the_root");
}

}  // namespace triode
