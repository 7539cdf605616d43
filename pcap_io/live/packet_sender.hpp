// Sends frames on an interface in batches, through a packet socket.
#pragma once

#include <sys/socket.h>

#include <array>
#include <vector>

#include "triode/emu_core/fabric/bounded_queue.hpp"
#include "triode/emu_core/fabric/device.hpp"
#include "triode/pcap_io/live/offload.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

struct PlannedFrame {
  Frame frame;
  std::optional<VirtioHeader> offload;  // may be left out for a frame that fits the MTU
  std::size_t datagrams = 1;            // more if they are merged already
};

// Each frame follows a virtio header, so that the kernel finishes checksums and segments large
// frames. Consecutive joinable datagrams go to the kernel as one frame.
class PacketSender {
 public:
  // Throws a RunError.
  explicit PacketSender(int interface_index);

  // Empties the queue, unless the kernel has no room: then the rest stays in it.
  void drain(BoundedQueue<PlannedFrame>& queue, DeviceCounters& counters);
  [[nodiscard]] bool has_sent_merged() const { return has_sent_merged_; }
  // False once the interface has left the namespace, even if it has come back with the same index.
  [[nodiscard]] bool is_bound() const;

 private:
  static constexpr std::size_t batch_size = 64;

  struct Message {
    void begin(std::size_t frame_count, const VirtioHeader& offload);
    void add(const Frame& frame, std::size_t offset);
    // Each iovec costs the kernel time, so adjacent small pieces are copied into one.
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
  bool has_sent_merged_ = false;
  std::array<Message, batch_size> messages_{};
  std::array<mmsghdr, batch_size> batch_{};
};

}  // namespace triode
