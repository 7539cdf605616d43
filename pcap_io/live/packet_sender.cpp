#include "triode/pcap_io/live/packet_sender.hpp"

#include <linux/if_packet.h>

#include <algorithm>
#include <cerrno>

#include "triode/emu_core/net/copy_bytes.hpp"
#include "triode/pcap_io/live/interface.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

constexpr ByteSize send_buffer = mebibytes(8);
constexpr std::size_t max_copied_payload = 512;

DropReason reason_for(int error_number) {
  if (error_number == ENETDOWN || error_number == ENXIO) return "link_down";
  if (error_number == EMSGSIZE) return "too_big";
  if (error_number == ENOBUFS) return "link_refused";
  return "send_failed";
}

// How many frames from `first` on have the same size and the same headers as it, and fit in one.
std::size_t joinable_run(const BoundedQueue<PlannedFrame>& queue, std::size_t first,
                         const DatagramView& view) {
  const Frame& leader = queue[first].frame;
  const Bytes headers = leader.headers().first(view.payload_offset());
  const std::size_t max = std::min(queue.size() - first, segments_in_one_send(view.payload_size()));
  std::size_t count = 1;
  for (; count < max; ++count) {
    const Frame& next = queue[first + count].frame;
    if (!next.marks().joinable || next.size() != leader.size() ||
        next.headers().size() < headers.size() ||
        !std::ranges::equal(next.headers().first(headers.size()), headers)) {
      break;
    }
  }
  return count;
}

}  // namespace

void PacketSender::Message::begin(std::size_t frame_count, const VirtioHeader& offload) {
  const std::size_t room = sizeof offload + DatagramView::max_size + max_copied_payload +
                           (frame_count * (Frame::max_headers + Frame::max_trailer));
  if (copies.size() < room) copies.resize(room);
  frames = frame_count;
  pieces.clear();
  bytes_copied = 0;
  ends_with_copy = false;
  add_copy(bytes_of(std::span{&offload, 1}));
}

void PacketSender::Message::add(const Frame& frame, std::size_t offset) {
  add_copy(frame.headers().subspan(offset));
  if (frames == 1 && frame.payload().size() <= max_copied_payload) {
    add_copy(frame.payload().bytes());
  } else if (frame.payload().size() > 0) {
    pieces.push_back(as_iovec(frame.payload().bytes()));
    ends_with_copy = false;
  }
  add_copy(frame.trailer());
}

void PacketSender::Message::add_copy(Bytes piece) {
  if (piece.empty()) return;
  const MutableBytes place = MutableBytes{copies}.subspan(bytes_copied, piece.size());
  copy_bytes(place, piece);
  bytes_copied += piece.size();
  if (std::exchange(ends_with_copy, true)) {
    pieces.back().iov_len += piece.size();
  } else {
    pieces.push_back(as_iovec(place));
  }
}

PacketSender::PacketSender(int interface_index) : socket_{open_packet_socket()} {
  checked(set_option(socket_, SOL_PACKET, PACKET_VNET_HDR, 1), "use virtio headers");
  grow_send_buffer(socket_, send_buffer);
  const sockaddr_ll address{.sll_family = AF_PACKET, .sll_ifindex = interface_index};
  checked(::bind(socket_.get(), as_sockaddr(address), sizeof address), "bind to an interface");
}

bool PacketSender::is_bound() const {
  sockaddr_ll address{};
  socklen_t size = sizeof address;
  return ::getsockname(socket_.get(), as_sockaddr(address), &size) == 0 && address.sll_ifindex > 0;
}

void PacketSender::drain(BoundedQueue<PlannedFrame>& queue, DeviceCounters& counters) {
  const auto retire = [&](const Message& message) {
    std::size_t frames = 0;
    for (std::size_t i = 0; i < message.frames; ++i) frames += queue.pop().datagrams;
    return frames;
  };
  while (!queue.empty()) {
    const auto count = static_cast<unsigned>(compose_batch(queue));
    const int sent = ::sendmmsg(socket_.get(), batch_.data(), count, 0);
    const int error_number = errno;
    if (sent < 0 && error_number == EINVAL) has_sent_merged_ = false;
    if (sent >= 0) {
      for (const Message& message : std::span{messages_}.first(static_cast<std::size_t>(sent))) {
        counters.frames_out += retire(message);
        has_sent_merged_ = has_sent_merged_ || message.frames > 1;
      }
    } else if (error_number == EAGAIN) {
      return;
    } else if (error_number == EINVAL && messages_[0].frames > 1) {
      kernel_cuts_datagrams_ = false;  // packet sockets have UDP GSO only from Linux 6.2
    } else if (error_number != EINTR) {
      counters.dropped_out.add(reason_for(error_number), retire(messages_[0]));
    }
  }
}

std::size_t PacketSender::compose_batch(const BoundedQueue<PlannedFrame>& queue) {
  std::size_t count = 0;
  for (std::size_t first = 0; first < queue.size() && count < batch_size; ++count) {
    Message& message = messages_[count];
    compose(message, queue, first);
    batch_[count].msg_hdr = {.msg_iov = message.pieces.data(), .msg_iovlen = message.pieces.size()};
    first += message.frames;
  }
  return count;
}

void PacketSender::compose(Message& message, const BoundedQueue<PlannedFrame>& queue,
                           std::size_t first) const {
  const Frame& leader = queue[first].frame;
  const auto view = kernel_cuts_datagrams_ && leader.marks().joinable
                        ? DatagramView::parse(leader.headers())
                        : std::nullopt;
  const std::size_t frames = view ? joinable_run(queue, first, *view) : 1;
  if (!view || frames == 1) {
    const std::optional<VirtioHeader>& planned = queue[first].offload;
    message.begin(
        1, (planned ? planned : plan_offload(leader, leader.size())).value_or(VirtioHeader{}));
    message.add(leader, 0);
    return;
  }

  std::array<std::uint8_t, DatagramView::max_size> storage{};
  const MutableBytes headers = MutableBytes{storage}.first(view->payload_offset());
  leader.read(0, headers);
  view->resize(headers, frames * view->payload_size());
  message.begin(frames, plan_merged_datagrams(view->udp_offset(), view->payload_size()));
  message.add_copy(headers);
  for (std::size_t i = 0; i < frames; ++i) message.add(queue[first + i].frame, headers.size());
}

}  // namespace triode
