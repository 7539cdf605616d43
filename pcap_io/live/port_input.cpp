#include "triode/pcap_io/live/port_input.hpp"

#include <fmt/format.h>

#include "triode/pcap_io/live/arrived_offload.hpp"
#include "triode/pcap_io/live/inferred_offload.hpp"

namespace triode {

PortInput::Outcome PortInput::receive_batch() {
  Outcome outcome = Outcome::idle;
  const bool is_there = receiver_->receive([&](FrameReceiver::Arrival arrival) {
    outcome = Outcome::received;
    admit(std::move(arrival));
  });
  ingress_.end_batch();
  return is_there ? outcome : Outcome::gone;
}

void PortInput::admit(FrameReceiver::Arrival arrival) {
  if (arrival.loss) {
    refuse(*arrival.loss);
    return;
  }
  const VirtioHeader offload = arrival.offload ? *arrival.offload : infer_offload_of(arrival.bytes);
  if (!resolve_offload(frames_, std::move(arrival.bytes), offload, ingress_, interface_.port())) {
    refuse(merged_frame, offload.segmentation != VirtioHeader::Segmentation::udp);
  }
}

VirtioHeader PortInput::infer_offload_of(const Payload& bytes) {
  constexpr std::size_t max_jumbo = 16'384;
  if (bytes.size() > interface_.mtu() + EthernetView::untagged_size && bytes.size() <= max_jumbo) {
    interface_.refresh_mtu();
  }
  VirtioHeader offload = infer_offload(
      bytes.bytes(), {.mtu = interface_.mtu(),
                      .leaves_stale_checksums = interface_.offloads().leaves_stale_checksums});
  if (offload.is_merged() && offload.segment_size == 0) {
    offload.segment_size =
        static_cast<std::uint16_t>(ingress_.datagram_size_in(frames_.frame({}, bytes)));
  }
  if (offload.is_merged() && offload.segmentation != VirtioHeader::Segmentation::udp) {
    const std::size_t agreed = interface_.segment_limits().limit_for(bytes.bytes());
    offload.segment_size =
        static_cast<std::uint16_t>(std::min<std::size_t>(offload.segment_size, agreed));
  }
  return offload;
}

void PortInput::refuse(DropReason reason, bool is_tcp) {
  ingress_.refuse(interface_.port(), reason);
  if (reason.name() != merged_frame.name()) return;
  interface_.warn_once(reason, [&] {
    const InterfaceState state = interface_.refresh().value_or(InterfaceState{});
    return PortInterface::Advice{
        .cause = fmt::format("offload merged a frame that came by '{}', and {} hides how",
                             interface_.name(), io_ == Io::pcap ? "libpcap" : "this kernel"),
        .cure = cure_for_merged_frames(interface_.probe(), state, io_, is_tcp)};
  });
}

}  // namespace triode
