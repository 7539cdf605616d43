#include <fmt/core.h>
#include <linux/if_packet.h>
#include <pcap/pcap.h>
#include <sys/socket.h>

#include <exception>
#include <utility>
#include <vector>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/pcap_io/live/receiver.hpp"
#include "triode/pcap_io/pcap_handle.hpp"

namespace triode {
namespace {

// With offloads on, every frame gets a slot for the snap length, rounded up to a power of two. This
// one just fits in 64 KiB, so the ring holds 1,024 frames.
constexpr int snap_length = 65'468;
constexpr int ring_bytes = 64 << 20;

class PacketRing final : public Receiver {
 public:
  explicit PacketRing(const std::string& interface) {
    std::array<char, PCAP_ERRBUF_SIZE> problem{};
    const auto failure = [&](const char* cause) {
      return RunError{fmt::format("cannot open interface '{}': {}", interface, cause)};
    };
    handle_.reset(pcap_create(interface.c_str(), problem.data()));
    if (!handle_) throw failure(problem.data());

    pcap* handle = handle_.get();
    pcap_set_snaplen(handle, snap_length);
    pcap_set_promisc(handle, 1);
    pcap_set_immediate_mode(handle, 1);  // otherwise the kernel holds frames back, to batch them
    pcap_set_buffer_size(handle, ring_bytes);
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
    if (!set(SOL_SOCKET, SO_RCVBUFFORCE, ring_bytes / 4))
      set(SOL_SOCKET, SO_RCVBUF, ring_bytes / 4);
  }

  [[nodiscard]] int descriptor() const override { return pcap_get_selectable_fd(handle_.get()); }

  bool receive(const Visit& visit) override {
    Delivery delivery{.ring = *this, .visit = visit};
    const int status = pcap_dispatch(handle_.get(), batch_size, deliver,
                                     reinterpret_cast<std::uint8_t*>(&delivery));
    if (delivery.failure) std::rethrow_exception(delivery.failure);
    // A copy that no slot claimed would keep the socket readable for ever.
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
      delivery.visit(slot.size() == header->len ? Arrival{.bytes = slot}
                                                : delivery.ring.completed(slot, header->len));
    } catch (...) {
      delivery.failure = std::current_exception();
      pcap_breakloop(delivery.ring.handle_.get());
    }
  }

  // The socket's queue has the whole frame, unless it had no room: then the first in it is a later
  // one. That copy lacks any VLAN tag that libpcap put back, so the two are lined up by their ends.
  Arrival completed(Bytes slot, std::size_t size) {
    constexpr std::size_t past_the_tag = EthernetView::tags_offset + VlanTags::tag_size;
    whole_.resize(max_frame_size + VlanTags::tag_size);
    const MutableBytes room = MutableBytes{whole_}.subspan(VlanTags::tag_size);
    const ssize_t copied =
        ::recv(descriptor(), room.data(), room.size(), MSG_PEEK | MSG_DONTWAIT | MSG_TRUNC);
    const Arrival cut{.bytes = slot, .is_whole = false};
    if (std::cmp_not_equal(copied, size) && std::cmp_not_equal(copied, size - VlanTags::tag_size)) {
      return cut;
    }
    if (size > max_frame_size) {
      discard_queued_copy();
      return cut;
    }
    const MutableBytes frame = MutableBytes{whole_}
                                   .first(VlanTags::tag_size + static_cast<std::size_t>(copied))
                                   .last(size);
    std::ranges::copy(slot.first(past_the_tag), frame.begin());
    if (!std::ranges::equal(slot, frame.first(slot.size()))) return cut;
    discard_queued_copy();
    return {.bytes = frame};
  }

  void discard_queued_copy() const { ::recv(descriptor(), nullptr, 0, MSG_DONTWAIT); }

  PcapHandle handle_;
  unsigned drops_reported_ = 0;
  std::size_t idle_calls_ = 0;
  std::vector<std::uint8_t> whole_;
};

}  // namespace

std::unique_ptr<Receiver> open_packet_ring(const std::string& interface) {
  return std::make_unique<PacketRing>(interface);
}

}  // namespace triode
