// A socket with a ring receives small frames faster than one without. But a frame whose offload no
// virtio header can describe, such as merged SCTP, may jam a ring for good, where a plain socket
// only reports an error. So the receiver changes to a plain socket at the first such frame. On a
// kernel that cannot describe merged UDP either, it never uses a ring.
#include "triode/pcap_io/live/raw_receiver.hpp"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <sys/epoll.h>

#include <utility>

#include "triode/pcap_io/live/interface.hpp"
#include "triode/pcap_io/live/small_frame_ring.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

constexpr ByteSize receive_buffer = mebibytes(16);
// The kernel also wakes a socket for a frame that it drops. Ours is always writable, so with these
// events epoll reports every wake-up, until take_wake_up() clears it.
constexpr std::uint32_t any_wake_up = EPOLLIN | EPOLLOUT | EPOLLET;

Descriptor open_virtio_socket(int interface_index) {
  Descriptor socket = open_packet_socket();
  checked(set_option(socket, SOL_PACKET, PACKET_VNET_HDR, 1), "use virtio headers");
  checked(set_option(socket, SOL_PACKET, PACKET_AUXDATA, 1), "ask for VLAN tags");
  checked(set_option(socket, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1),
          "ignore outgoing frames, which takes Linux 4.20");
  const packet_mreq everything{.mr_ifindex = interface_index, .mr_type = PACKET_MR_PROMISC};
  checked(set_option(socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, everything),
          "make an interface promiscuous");
  grow_receive_buffer(socket, receive_buffer);
  return socket;
}

// A kernel that answers this option, PACKET_VNET_HDR_SZ, also describes merged UDP.
bool can_use_ring(const Descriptor& socket) {
  constexpr int virtio_header_size_option = 24;
  return get_option(socket, SOL_PACKET, virtio_header_size_option) > 0;
}

class RawReceiver final : public FrameReceiver {
 public:
  RawReceiver(int interface_index, FramePool& frames, ReceiveBatch& batch)
      : interface_index_{interface_index},
        frames_{frames},
        batch_{batch},
        events_{checked(::epoll_create1(EPOLL_CLOEXEC), "watch a socket")},
        socket_{open_virtio_socket(interface_index)} {
    if (can_use_ring(socket_)) ring_.emplace(socket_);
    listen(socket_, ring_ ? any_wake_up : EPOLLIN);
  }

  [[nodiscard]] int descriptor() const override { return events_.get(); }

  // Always returns true: on a packet socket, an interface that is gone just delivers nothing.
  bool receive(const Visit& visit) override {
    if (!ring_) {
      batch_.receive(socket_.get(), batch_size, visit);
      return true;
    }
    SmallFrameRing& ring = *ring_;
    taken_since_empty_ += take_from(ring, batch_size, visit);
    if (ring.oldest() != nullptr) return true;
    take_wake_up(ring);
    check_drops(ring, visit);
    return true;
  }

  std::uint64_t take_kernel_drops() override {
    if (!ring_ || has_been_full()) drops_ += take_socket_drops();
    return std::exchange(drops_, 0);
  }

 private:
  void watch(int operation, const Descriptor& socket, std::uint32_t events) const {
    epoll_event interest{.events = events};
    checked(::epoll_ctl(events_.get(), operation, socket.get(), &interest), "watch a socket");
  }

  void listen(const Descriptor& socket, std::uint32_t events) const {
    const sockaddr_ll address{.sll_family = AF_PACKET,
                              .sll_protocol = network_order(std::uint16_t{ETH_P_ALL}),
                              .sll_ifindex = interface_index_};
    checked(::bind(socket.get(), as_sockaddr(address), sizeof address), "bind to an interface");
    watch(EPOLL_CTL_ADD, socket, events);
  }

  std::size_t take_from(SmallFrameRing& ring, std::size_t max, const Visit& visit) {
    std::size_t queued = 0;  // frames in a row that wait in the socket
    const auto take_queued = [&] {
      if (queued > 0) batch_.receive(socket_.get(), std::exchange(queued, 0), visit);
    };
    std::size_t taken = 0;
    for (; taken < max && ring.oldest() != nullptr; ++taken, ring.release_oldest()) {
      const tpacket2_hdr& slot = *ring.oldest();
      if ((slot.tp_status & TP_STATUS_COPY) != 0) {
        ++queued;
      } else if (slot.tp_snaplen < slot.tp_len) {
        ++drops_;  // the socket's queue was full
      } else {
        take_queued();
        const RawFrame frame = RawFrame::in(ring.contents(), slot);
        visit({.bytes = frames_.payload(frame.bytes), .offload = frame.offload});
      }
    }
    take_queued();
    return taken;
  }

  void take_wake_up(const SmallFrameRing& ring) const {
    epoll_event event{};
    ::epoll_wait(events_.get(), &event, 1, 0);
    if (ring.oldest() != nullptr) watch(EPOLL_CTL_MOD, socket_, any_wake_up);  // it came meanwhile
  }

  [[nodiscard]] bool has_been_full() const {
    return ring_ && taken_since_empty_ + ring_->filled() >= SmallFrameRing::slots - batch_size;
  }

  // A ring that has not been full drops a frame only if it cannot describe it.
  void check_drops(SmallFrameRing& ring, const Visit& visit) {
    const std::uint64_t dropped = take_socket_drops();
    const bool was_full = has_been_full();
    taken_since_empty_ = 0;
    drops_ += dropped;
    if (dropped == 0 || was_full) return;
    --drops_;
    abandon_ring(ring, visit);
    visit({.loss = merged_frame});
  }

  void abandon_ring(SmallFrameRing& ring, const Visit& visit) {
    Descriptor plain;
    try {
      plain = open_virtio_socket(interface_index_);
      listen(plain, EPOLLIN);
    } catch (const RunError&) {
      return;  // the interface has just gone, or else the next frame brings another try
    }
    // Whatever reaches the ring from now on reaches the new socket too, and must come only once.
    std::size_t left = ring.filled();
    drops_ += take_socket_drops();
    sock_filter take_nothing{.code = BPF_RET | BPF_K};
    set_option(socket_, SOL_SOCKET, SO_ATTACH_FILTER,
               sock_fprog{.len = 1, .filter = &take_nothing});
    while (left > 0) left -= take_from(ring, std::min(left, batch_size), visit);
    ::epoll_ctl(events_.get(), EPOLL_CTL_DEL, socket_.get(), nullptr);
    ring_.reset();
    retired_socket_ = std::exchange(socket_, std::move(plain));
  }

  [[nodiscard]] std::uint64_t take_socket_drops() const {
    tpacket_stats since_last_asked{};
    socklen_t size = sizeof since_last_asked;
    ::getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &since_last_asked, &size);
    return since_last_asked.tp_drops;
  }

  int interface_index_;
  FramePool& frames_;
  ReceiveBatch& batch_;
  Descriptor events_;
  Descriptor socket_;
  Descriptor retired_socket_;  // kept open, because closing it would block the switch
  std::optional<SmallFrameRing> ring_;
  std::size_t taken_since_empty_ = 0;
  std::uint64_t drops_ = 0;
};

}  // namespace

std::unique_ptr<FrameReceiver> open_raw_receiver(int interface_index, FramePool& frames,
                                                 ReceiveBatch& batch) {
  return std::make_unique<RawReceiver>(interface_index, frames, batch);
}

}  // namespace triode
