#include <linux/if_ether.h>
#include <linux/if_packet.h>

#include <cerrno>
#include <cstring>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/sockets.hpp"
#include "triode/pcap_io/live/interface.hpp"
#include "triode/pcap_io/live/receiver.hpp"

namespace triode {
namespace {

constexpr ByteSize receive_buffer = mebibytes(16);

class RawReceiver final : public Receiver {
 public:
  explicit RawReceiver(int interface_index) : socket_{open_packet_socket()} {
    checked(set_option(socket_, SOL_PACKET, PACKET_VNET_HDR, 1), "use virtio headers");
    checked(set_option(socket_, SOL_PACKET, PACKET_AUXDATA, 1), "ask for VLAN tags");
    checked(set_option(socket_, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1),
            "ignore outgoing frames, which takes Linux 4.20");
    const packet_mreq everything{.mr_ifindex = interface_index, .mr_type = PACKET_MR_PROMISC};
    checked(set_option(socket_, SOL_PACKET, PACKET_ADD_MEMBERSHIP, everything),
            "make an interface promiscuous");
    grow_receive_buffer(socket_, receive_buffer);
    const sockaddr_ll address{.sll_family = AF_PACKET,
                              .sll_protocol = network_order(std::uint16_t{ETH_P_ALL}),
                              .sll_ifindex = interface_index};
    checked(::bind(socket_.get(), as_sockaddr(address), sizeof address), "bind to an interface");
  }

  [[nodiscard]] int descriptor() const override { return socket_.get(); }

  // A link that goes down is an error once, and an interface that is gone is only silent.
  bool receive(const Visit& visit) override {
    const int count = ::recvmmsg(socket_.get(), batch_.data(), batch_size, 0, nullptr);
    // The kernel has discarded a frame whose offload no virtio header can describe.
    if (count < 0 && errno == EINVAL) visit({.is_whole = false});
    for (std::size_t i = 0; std::cmp_less(i, count); ++i) {
      visit(arrival_in(slots_[i], batch_[i]));
      batch_[i] = slots_[i].empty_message();
    }
    return true;
  }

  std::uint64_t take_kernel_drops() override {
    tpacket_stats since_last_asked{};
    socklen_t size = sizeof since_last_asked;
    ::getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &since_last_asked, &size);
    return since_last_asked.tp_drops;
  }

 private:
  struct Slot {
    using Room = std::array<std::uint8_t, max_frame_size>;

    mmsghdr empty_message() {
      // The frame's place leaves room before it for a tag.
      pieces = {as_iovec(bytes_of(std::span{&offload, 1})),
                as_iovec(Bytes{*room}.subspan(VlanTags::tag_size))};
      return {.msg_hdr = {.msg_iov = pieces.data(),
                          .msg_iovlen = pieces.size(),
                          .msg_control = control.data(),
                          .msg_controllen = control.size()}};
    }

    VirtioHeader offload;
    // Left unwritten, so that only the pages that frames reach take memory.
    std::unique_ptr<Room> room = std::make_unique_for_overwrite<Room>();
    std::array<iovec, 2> pieces{};
    alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof(tpacket_auxdata))> control{};
  };

  // The kernel takes a frame's outer VLAN tag off, and hands it over on the side.
  static Arrival arrival_in(Slot& slot, const mmsghdr& message) {
    if ((static_cast<unsigned>(message.msg_hdr.msg_flags) & MSG_TRUNC) != 0) {
      return {.is_whole = false};
    }
    const MutableBytes tagged =
        MutableBytes{*slot.room}.first(VlanTags::tag_size + message.msg_len - sizeof slot.offload);
    tpacket_auxdata aside{};
    std::memcpy(&aside, &slot.control[CMSG_LEN(0)], sizeof aside);
    if ((aside.tp_status & TP_STATUS_VLAN_VALID) == 0) {
      return {.bytes = tagged.subspan(VlanTags::tag_size), .offload = slot.offload};
    }
    std::memmove(tagged.data(), &tagged[VlanTags::tag_size], EthernetView::tags_offset);
    Field<std::uint16_t>{EthernetView::tags_offset}.set(tagged, aside.tp_vlan_tpid);
    Field<std::uint16_t>{EthernetView::tags_offset + 2}.set(tagged, aside.tp_vlan_tci);
    slot.offload.checksum_start += VlanTags::tag_size;
    return {.bytes = tagged, .offload = slot.offload};
  }

  std::array<mmsghdr, batch_size> empty_batch() {
    std::array<mmsghdr, batch_size> batch{};
    std::ranges::transform(slots_, batch.begin(), &Slot::empty_message);
    return batch;
  }

  Descriptor socket_;
  std::array<Slot, batch_size> slots_;
  std::array<mmsghdr, batch_size> batch_ = empty_batch();
};

}  // namespace

std::unique_ptr<Receiver> open_raw_receiver(int interface_index) {
  return std::make_unique<RawReceiver>(interface_index);
}

}  // namespace triode
