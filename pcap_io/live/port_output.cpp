#include "triode/pcap_io/live/port_output.hpp"

#include <fmt/format.h>

#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

constexpr std::size_t queue_capacity = 4096;

constexpr DropReason too_big{"too_big"};
constexpr DropReason tags_too_big{"tags_too_big"};

}  // namespace

PortOutput::PortOutput(PortInterface& interface, int interface_index, DeviceCounters& counters)
    : interface_{interface},
      interface_index_{interface_index},
      counters_{counters},
      queue_{queue_capacity},
      sender_{interface_index} {}

Refused PortOutput::send(Frame frame) {
  // Joinable datagrams share one virtio header, which PacketSender makes when it joins them.
  std::optional<VirtioHeader> offload;
  const bool is_large = frame.size() > interface_.mtu() + EthernetView::untagged_size;
  if (!frame.marks().joinable || is_large) {
    offload = plan(frame);
    if (!offload) return refuse(too_big);
    if (is_large && TaggedSender::is_needed_for(frame, *offload, interface_.mtu())) {
      if (open_tagged_sender()) return send_tagged(frame, *offload);
      // A packet socket does take a merged frame, of any size.
      if (!offload->is_merged()) return refuse(tags_too_big);
    }
  }
  return enqueue({.frame = std::move(frame), .offload = offload});
}

Refused PortOutput::send_merged(Segments datagrams) {
  const VirtioHeader offload =
      plan_merged_datagrams(datagrams.transport().offset, datagrams.segment_size());
  const std::size_t count = datagrams.count();
  return enqueue(
      {.frame = std::move(datagrams).take_uncut(), .offload = offload, .datagrams = count});
}

Refused PortOutput::enqueue(PlannedFrame planned) {
  if (queue_.full()) flush();
  if (const std::size_t frames = planned.datagrams; !queue_.push(std::move(planned)))
    return refuse("queue_full", frames);
  return std::nullopt;
}

bool PortOutput::flush() {
  sender_.drain(queue_, counters_);
  is_blocked_ = !queue_.empty();
  return !is_blocked_;
}

void PortOutput::discard_waiting(DropReason reason) {
  while (!queue_.empty()) refuse(reason, queue_.pop().datagrams);
}

std::optional<VirtioHeader> PortOutput::plan(const Frame& frame) {
  if (const auto offload = plan_offload(frame, interface_.mtu())) return offload;
  interface_.refresh_mtu();
  if (const auto offload = plan_offload(frame, interface_.mtu())) return offload;
  interface_.warn_once(too_big, [&] {
    return PortInterface::Advice{
        .cause = fmt::format("a frame of {} bytes does not fit the MTU of '{}', {}", frame.size(),
                             interface_.name(), interface_.mtu()),
        .cure = "give every link of the path the same MTU"};
  });
  return std::nullopt;
}

bool PortOutput::open_tagged_sender() {
  try {
    if (!std::exchange(has_tried_tagged_sender_, true)) tagged_sender_.emplace(interface_index_);
  } catch (const RunError& error) {
    interface_.warn_once(tags_too_big, [&] {
      return PortInterface::Advice{
          .cause = fmt::format("a full-size frame with an 802.1ad tag, or with two tags, must "
                               "leave through a tap, but the switch {}",
                               error.what()),
          .cure = fmt::format("raise the MTU by `ip link set {} mtu {}`, and at the link's far end",
                              interface_.name(),
                              interface_.mtu() + (VlanTags::max_tags * VlanTags::tag_size))};
    });
  }
  return tagged_sender_.has_value();
}

Refused PortOutput::send_tagged(const Frame& frame, const VirtioHeader& offload) {
  flush();  // what was sent earlier leaves first
  if (!tagged_sender_ || !tagged_sender_->send(frame, offload)) return refuse("send_failed");
  ++counters_.frames_out;
  return std::nullopt;
}

DropReason PortOutput::refuse(DropReason reason, std::size_t frames) {
  counters_.dropped_out.add(reason, frames);
  return reason;
}

}  // namespace triode
