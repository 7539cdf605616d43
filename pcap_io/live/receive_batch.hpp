// Reads a batch of frames from a packet socket's queue, with one recvmmsg().
#pragma once

#include <linux/if_packet.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "triode/pcap_io/live/receiver.hpp"

namespace triode {

// A frame as a packet socket hands it over: behind a virtio header, with its outer VLAN tag apart.
struct RawFrame {
  // Puts the tag back, over the end of the virtio header. `metadata` is a tpacket2_hdr or a
  // tpacket_auxdata.
  template <class Metadata>
  static RawFrame in(MutableBytes header_and_frame, const Metadata& metadata) {
    RawFrame frame{header_and_frame};
    if ((metadata.tp_status & TP_STATUS_VLAN_VALID) != 0) {
      frame.restore_tag(header_and_frame, metadata.tp_vlan_tpid, metadata.tp_vlan_tci);
    }
    return frame;
  }

  VirtioHeader offload;
  Bytes bytes;

 private:
  explicit RawFrame(Bytes header_and_frame);
  void restore_tag(MutableBytes header_and_frame, std::uint16_t type, std::uint16_t control);
};

// The buffers for one batch. A switch's ports receive one at a time, so they all share one of
// these.
class ReceiveBatch : Pinned {
 public:
  explicit ReceiveBatch(FramePool& frames);

  // Takes up to `count` frames, which is at most a batch.
  void receive(int socket, std::size_t count, const FrameReceiver::Visit& visit);

 private:
  struct Slot {
    Payload room;
    // For the rare frame beyond 64 KiB. Left unwritten, it takes no memory until one comes.
    std::unique_ptr<std::array<std::uint8_t, max_frame_size>> overflow;
    std::array<iovec, 2> pieces{};
    alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof(tpacket_auxdata))> control{};
  };

  void renew_room(Slot& slot);
  FrameReceiver::Arrival take(Slot& slot, const mmsghdr& message);

  FramePool& frames_;
  std::array<Slot, FrameReceiver::batch_size> slots_;
  std::array<mmsghdr, FrameReceiver::batch_size> messages_{};
};

}  // namespace triode
