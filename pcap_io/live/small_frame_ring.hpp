// A packet socket's memory-mapped ring, with small slots. A frame that fits one costs no system
// call; a larger one leaves a placeholder slot, and waits in the socket's own queue.
#pragma once

#include <linux/if_packet.h>

#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/pinned.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

class SmallFrameRing : Pinned {
 public:
  static constexpr std::size_t slot_size = 512;
  static constexpr std::size_t slots = 2048;

  // The socket must not be bound yet. Throws a RunError.
  explicit SmallFrameRing(const Descriptor& socket);
  ~SmallFrameRing();

  // The oldest slot that the kernel has filled, or null.
  [[nodiscard]] const tpacket2_hdr* oldest() const;
  // What that slot holds: a virtio header and the frame.
  [[nodiscard]] MutableBytes contents() const;
  void release_oldest();
  // The slots that wait to be read.
  [[nodiscard]] std::size_t filled() const;

 private:
  // Positions count from the oldest slot.
  [[nodiscard]] MutableBytes slot(std::size_t position = 0) const {
    return memory_.subspan((next_ + position) % slots * slot_size, slot_size);
  }
  [[nodiscard]] tpacket2_hdr& header(std::size_t position = 0) const;
  [[nodiscard]] bool is_filled(std::size_t position) const;

  MutableBytes memory_;
  std::size_t next_ = 0;
};

}  // namespace triode
