#pragma once

#include <linux/if_packet.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "triode/pcap_io/live/receiver.hpp"

namespace triode {

// A frame as a packet socket hands it over: behind a virtio header, with its outer VLAN tag apart.
struct RawFrame {
  // Puts the tag back, in room that the header took. `kernel_notes` is a tpacket struct.
  template <class Notes>
  static RawFrame in(MutableBytes header_and_frame, const Notes& kernel_notes) {
    RawFrame frame{header_and_frame};
    if ((kernel_notes.tp_status & TP_STATUS_VLAN_VALID) != 0) {
      frame.restore_tag(header_and_frame, kernel_notes.tp_vlan_tpid, kernel_notes.tp_vlan_tci);
    }
    return frame;
  }

  VirtioHeader offload;
  Bytes bytes;

 private:
  explicit RawFrame(Bytes header_and_frame);
  void restore_tag(MutableBytes header_and_frame, std::uint16_t type, std::uint16_t control);
};

// Where the frames in a packet socket's queue land. A switch's ports take turns, so one serves all.
class ReceiveBatch : Pinned {
 public:
  explicit ReceiveBatch(FramePool& frames);

  // Takes up to `count` frames, which is at most a batch.
  void receive(int socket, std::size_t count, const Receiver::Visit& visit);

 private:
  struct Slot {
    Payload room;
    // For the rare frame beyond 64 KiB. Left unwritten, it takes no memory until one comes.
    std::unique_ptr<std::array<std::uint8_t, max_frame_size>> overflow;
    std::array<iovec, 2> pieces{};
    alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof(tpacket_auxdata))> control{};
  };

  void renew_room(Slot& slot);
  Receiver::Arrival take(Slot& slot, const mmsghdr& message);

  FramePool& frames_;
  std::array<Slot, Receiver::batch_size> slots_;
  std::array<mmsghdr, Receiver::batch_size> messages_{};
};

}  // namespace triode
