#pragma once

#include <sys/socket.h>

#include <array>
#include <vector>

#include "triode/emu_core/fabric/bounded_queue.hpp"
#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/files/descriptor.hpp"
#include "triode/pcap_io/live/offload.hpp"

namespace triode {

struct PlannedFrame {
  Frame frame;
  VirtioHeader offload;
};

// Sends frames on an interface in batches, each behind a virtio header, so that the kernel
// finishes checksums and cuts large frames. Runs of joinable datagrams cross the kernel as one.
class PacketSender {
 public:
  // Throws a RunError.
  explicit PacketSender(int interface_index);

  // Empties the queue, unless the kernel has no room: then the rest stays in it.
  void drain(BoundedQueue<PlannedFrame>& queue, DeviceCounters& counters);

 private:
  static constexpr std::size_t batch_size = 64;

  struct Message {
    VirtioHeader offload;
    std::array<std::uint8_t, DatagramView::max_size> joined_headers{};
    std::vector<iovec> pieces;
    std::size_t frames = 0;
  };

  std::size_t compose_batch(const BoundedQueue<PlannedFrame>& queue);
  void compose(Message& message, const BoundedQueue<PlannedFrame>& queue, std::size_t first) const;

  Descriptor socket_;
  bool kernel_cuts_datagrams_ = true;
  std::array<Message, batch_size> messages_{};
  std::array<mmsghdr, batch_size> batch_{};
};

}  // namespace triode
