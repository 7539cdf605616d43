#include "triode/pcap_io/live/packet_ring.hpp"

#include <fmt/format.h>
#include <linux/if_packet.h>
#include <pcap/pcap.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>
#include <exception>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/pcap_io/pcap_handle.hpp"

namespace triode {
namespace {

// What libpcap puts in a slot before the frame. It rounds the two up to a power of two.
constexpr std::size_t slot_overhead = 68;
constexpr std::size_t merged_slot = 64U << 10U;
constexpr int room_for_larger_frames = 16 << 20;

class PacketRing final : public FrameReceiver {
 public:
  PacketRing(const std::string& interface, RingSize size, FramePool& frames) : frames_{frames} {
    std::array<char, PCAP_ERRBUF_SIZE> problem{};
    const auto failure = [&](const char* cause) {
      return RunError{fmt::format("cannot open interface '{}': {}", interface, cause)};
    };
    handle_.reset(pcap_create(interface.c_str(), problem.data()));
    if (!handle_) throw failure(problem.data());

    pcap* handle = handle_.get();
    pcap_set_snaplen(handle, static_cast<int>(size.slot - slot_overhead));
    pcap_set_promisc(handle, 1);
    pcap_set_immediate_mode(handle, 1);  // otherwise the kernel holds frames back, to batch them
    pcap_set_buffer_size(handle, static_cast<int>(size.slot * size.slots));
    if (pcap_activate(handle) < 0 || pcap_setdirection(handle, PCAP_D_IN) < 0) {
      throw failure(pcap_geterr(handle));
    }
    if (pcap_setnonblock(handle, 1, problem.data()) < 0) throw failure(problem.data());

    // libpcap discards outgoing frames only after the kernel has copied them into the ring. Once
    // none comes, the kernel can also queue the rare frame that is too large for its slot.
    const auto set = [socket = pcap_fileno(handle)](int level, int option, int value) {
      return ::setsockopt(socket, level, option, &value, sizeof value) == 0;
    };
    if (set(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)) set(SOL_PACKET, PACKET_COPY_THRESH, 1);
    if (!set(SOL_SOCKET, SO_RCVBUFFORCE, room_for_larger_frames)) {
      set(SOL_SOCKET, SO_RCVBUF, room_for_larger_frames);
    }
  }

  [[nodiscard]] int descriptor() const override { return pcap_get_selectable_fd(handle_.get()); }

  bool receive(const Visit& visit) override {
    Delivery delivery{.ring = *this, .visit = visit};
    const int status = pcap_dispatch(handle_.get(), batch_size, deliver,
                                     reinterpret_cast<std::uint8_t*>(&delivery));
    if (delivery.failure) std::rethrow_exception(delivery.failure);
    // A queued frame that matched no slot would keep the socket readable for ever.
    idle_calls_ = status == 0 ? idle_calls_ + 1 : 0;
    if (idle_calls_ > 100) discard_queued_copy();
    return status >= 0;
  }

  std::uint64_t take_kernel_drops() override {
    pcap_stat totals{};
    if (pcap_stats(handle_.get(), &totals) < 0) return 0;
    return totals.ps_drop - std::exchange(drops_reported_, totals.ps_drop);
  }

 private:
  struct Delivery {
    PacketRing& ring;
    const Visit& visit;
    std::exception_ptr failure;
  };

  // An exception must not unwind through libpcap.
  static void deliver(std::uint8_t* context, const pcap_pkthdr* header, const std::uint8_t* bytes) {
    auto& delivery = *reinterpret_cast<Delivery*>(context);
    try {
      const Bytes slot{bytes, header->caplen};
      delivery.visit(slot.size() == header->len
                         ? Arrival{.bytes = delivery.ring.frames_.payload(slot)}
                         : delivery.ring.completed(slot, header->len));
    } catch (...) {
      delivery.failure = std::current_exception();
      pcap_breakloop(delivery.ring.handle_.get());
    }
  }

  // Fetches the whole of a frame that was too large for its slot. It is first in the socket's
  // queue, unless the queue was full: then a later frame is first. The queued copy lacks any VLAN
  // tag that libpcap put back, so the two are aligned by their ends.
  Arrival completed(Bytes slot, std::size_t size) {
    constexpr std::size_t past_the_tag = EthernetView::tags_offset + VlanTags::tag_size;
    Payload whole = frames_.payload(std::min(size + VlanTags::tag_size, max_frame_size));
    const MutableBytes room = whole.bytes_to_fill().subspan(VlanTags::tag_size);
    const ssize_t copied =
        ::recv(descriptor(), room.data(), room.size(), MSG_PEEK | MSG_DONTWAIT | MSG_TRUNC);
    if (std::cmp_not_equal(copied, size) && std::cmp_not_equal(copied, size - VlanTags::tag_size)) {
      return {.loss = truncated_frame};
    }
    if (size > room.size()) {
      discard_queued_copy();
      return {.loss = truncated_frame};
    }
    whole = whole.slice(VlanTags::tag_size + static_cast<std::size_t>(copied) - size, size);
    const MutableBytes frame = whole.bytes_to_fill();
    std::ranges::copy(slot.first(past_the_tag), frame.begin());
    if (!std::ranges::equal(slot, frame.first(slot.size()))) return {.loss = truncated_frame};
    discard_queued_copy();
    return {.bytes = std::move(whole)};
  }

  void discard_queued_copy() const { ::recv(descriptor(), nullptr, 0, MSG_DONTWAIT); }

  FramePool& frames_;
  PcapHandle handle_;
  unsigned drops_reported_ = 0;
  std::size_t idle_calls_ = 0;
};

}  // namespace

RingSize RingSize::of(std::size_t ports, std::size_t mtu, bool may_merge) {
  constexpr std::size_t wanted_slots = 1024;
  constexpr std::size_t fewest_large_slots = 128;
  const std::size_t share = budget.bytes / ports;
  const std::size_t unmerged = std::bit_ceil(slot_overhead + EthernetView::max_size + mtu);
  const bool has_large_slots = may_merge && share >= fewest_large_slots * merged_slot;
  const std::size_t slot = has_large_slots ? merged_slot : std::min(unmerged, merged_slot);
  return {.slot = slot, .slots = std::min(wanted_slots, share / slot)};
}

std::unique_ptr<FrameReceiver> open_packet_ring(const std::string& interface, RingSize size,
                                                FramePool& frames) {
  return std::make_unique<PacketRing>(interface, size, frames);
}

}  // namespace triode
