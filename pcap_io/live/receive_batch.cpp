#include "triode/pcap_io/live/receive_batch.hpp"

#include <cerrno>
#include <cstring>
#include <utility>

#include "triode/emu_core/net/copy_bytes.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

// Enough for a virtio header and a merged frame of 64 KiB.
constexpr std::size_t room_size = 66'000;
constexpr std::size_t overflow_size =
    sizeof(VirtioHeader) + max_frame_size - VlanTags::tag_size - room_size;

}  // namespace

RawFrame::RawFrame(Bytes header_and_frame) : bytes{header_and_frame.subspan(sizeof offload)} {
  std::memcpy(static_cast<void*>(&offload), header_and_frame.data(), sizeof offload);
}

void RawFrame::restore_tag(MutableBytes header_and_frame, std::uint16_t type,
                           std::uint16_t control) {
  const MutableBytes tagged = header_and_frame.subspan(sizeof offload - VlanTags::tag_size);
  std::memmove(tagged.data(), bytes.data(), EthernetView::tags_offset);
  Field<std::uint16_t>{EthernetView::tags_offset}.set(tagged, type);
  Field<std::uint16_t>{EthernetView::tags_offset + 2}.set(tagged, control);
  offload.checksum_start += VlanTags::tag_size;
  bytes = tagged;
}

ReceiveBatch::ReceiveBatch(FramePool& frames) : frames_{frames} {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    renew_room(slot);
    slot.overflow = std::make_unique_for_overwrite<decltype(slot.overflow)::element_type>();
    slot.pieces[1] = as_iovec(Bytes{*slot.overflow}.first(overflow_size));
    messages_[i].msg_hdr = {.msg_iov = slot.pieces.data(),
                            .msg_iovlen = slot.pieces.size(),
                            .msg_control = slot.control.data(),
                            .msg_controllen = slot.control.size()};
  }
}

void ReceiveBatch::renew_room(Slot& slot) {
  slot.room = frames_.payload(room_size);
  slot.pieces[0] = as_iovec(slot.room.bytes());
}

void ReceiveBatch::receive(int socket, std::size_t count, const FrameReceiver::Visit& visit) {
  const auto take_some = [&] {
    return ::recvmmsg(socket, messages_.data(), static_cast<unsigned>(count), 0, nullptr);
  };
  int taken = take_some();
  if (taken < 0 && errno == ENETDOWN) taken = take_some();  // reported once, before the frames
  // The kernel has discarded a frame whose offload no virtio header can describe.
  if (taken < 0 && errno == EINVAL) visit({.loss = merged_frame});
  for (std::size_t i = 0; std::cmp_less(i, taken); ++i) {
    messages_[i].msg_hdr.msg_controllen = slots_[i].control.size();
    visit(take(slots_[i], messages_[i]));
  }
}

FrameReceiver::Arrival ReceiveBatch::take(Slot& slot, const mmsghdr& message) {
  if ((static_cast<unsigned>(message.msg_hdr.msg_flags) & MSG_TRUNC) != 0) {
    return {.loss = truncated_frame};
  }
  tpacket_auxdata metadata{};
  std::memcpy(&metadata, &slot.control[CMSG_LEN(0)], sizeof metadata);
  const std::size_t in_room = std::min<std::size_t>(message.msg_len, room_size);
  const RawFrame frame = RawFrame::in(slot.room.bytes_to_fill().first(in_room), metadata);
  const Bytes beyond = Bytes{*slot.overflow}.first(message.msg_len - in_room);

  // A frame that fills most of the slot's buffer takes the buffer with it, and so is not copied.
  if (in_room > room_size / 2 && beyond.empty()) {
    Payload bytes = slot.room.slice(in_room - frame.bytes.size(), frame.bytes.size());
    renew_room(slot);
    return {.bytes = std::move(bytes), .offload = frame.offload};
  }
  Payload bytes = frames_.payload(frame.bytes.size() + beyond.size());
  copy_bytes(bytes.bytes_to_fill(), frame.bytes);
  copy_bytes(bytes.bytes_to_fill().last(beyond.size()), beyond);
  return {.bytes = std::move(bytes), .offload = frame.offload};
}

}  // namespace triode
