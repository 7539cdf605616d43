// The sending half of an open live port. It queues frames, and counts each as sent or as dropped.
#pragma once

#include <optional>

#include "triode/pcap_io/live/packet_sender.hpp"
#include "triode/pcap_io/live/port_interface.hpp"
#include "triode/pcap_io/live/tagged_sender.hpp"

namespace triode {

class PortOutput : Pinned {
 public:
  // Throws a RunError.
  PortOutput(PortInterface& interface, int interface_index, DeviceCounters& counters);

  Refused send(Frame frame);
  // False until the kernel has shown that it cuts merged datagrams, and while it has no room.
  [[nodiscard]] bool takes_merged() const { return sender_.has_sent_merged() && !is_blocked_; }
  Refused send_merged(Segments datagrams);
  // Returns false if frames still wait, because the kernel has no room for them.
  bool flush();
  void discard_waiting(DropReason reason);
  [[nodiscard]] bool is_bound() const { return sender_.is_bound(); }

 private:
  Refused enqueue(PlannedFrame planned);
  std::optional<VirtioHeader> plan(const Frame& frame);
  // Opens it on first use. Returns false if it cannot be opened.
  bool open_tagged_sender();
  Refused send_tagged(const Frame& frame, const VirtioHeader& offload);
  DropReason refuse(DropReason reason, std::size_t frames = 1);

  PortInterface& interface_;
  int interface_index_;
  DeviceCounters& counters_;
  BoundedQueue<PlannedFrame> queue_;
  PacketSender sender_;
  std::optional<TaggedSender> tagged_sender_;  // once a frame has needed it
  bool is_blocked_ = false;
  bool has_tried_tagged_sender_ = false;
};

}  // namespace triode
