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
  std::optional<VirtioHeader> offload;  // may be left out for a frame that fits the MTU
};

// Sends frames on an interface in batches, each behind a virtio header, so that the kernel
// finishes checksums and cuts large frames. Runs of joinable datagrams cross the kernel as one.
class PacketSender {
 public:
  // Throws a RunError.
  explicit PacketSender(int interface_index);

  // Empties the queue, unless the kernel has no room: then the rest stays in it.
  void drain(BoundedQueue<PlannedFrame>& queue, DeviceCounters& counters);
  // Not once the interface has left the namespace, even if it has come back with the same index.
  [[nodiscard]] bool is_bound() const;

 private:
  static constexpr std::size_t batch_size = 64;

  struct Message {
    void begin(std::size_t frame_count, const VirtioHeader& offload);
    void add(const Frame& frame, std::size_t offset);
    // The kernel pays for each piece, so small neighbours are copied together.
    void add_copy(Bytes piece);

    std::vector<iovec> pieces;
    std::vector<std::uint8_t> copies;
    std::size_t bytes_copied = 0;
    bool ends_with_copy = false;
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
