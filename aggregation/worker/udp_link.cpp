#include "triode/aggregation/worker/udp_link.hpp"

#include <fmt/format.h>
#include <netinet/udp.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <utility>

#include "triode/aggregation/worker/reduction.hpp"
#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/sockets.hpp"

namespace triode {
namespace {

constexpr ByteSize wanted_buffer = mebibytes(16);
constexpr std::size_t largest_receive = 65'536;
constexpr std::size_t receives_in_a_batch = 16;

// The one control message that goes with a send or a receive: its segment size.
struct SegmentNote {
  alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof(int))> bytes{};

  static SegmentNote for_sending(std::uint16_t size) {
    SegmentNote note;
    const cmsghdr header{
        .cmsg_len = CMSG_LEN(sizeof size), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT};
    std::memcpy(note.bytes.data(), &header, sizeof header);
    std::memcpy(&note.bytes[CMSG_LEN(0)], &size, sizeof size);
    return note;
  }

  // Zero if the kernel merged nothing, and so left no note.
  [[nodiscard]] std::size_t received_size() const {
    int size = 0;
    std::memcpy(&size, &bytes[CMSG_LEN(0)], sizeof size);
    return static_cast<std::size_t>(size);
  }
};

}  // namespace

UdpLink::Socket::Socket(UdpLink& link, const sockaddr_in& address)
    : descriptor{open_udp_socket()},
      watch{link.loop_, descriptor.get(), [this, &link] { link.receive_batch(descriptor); }} {
  grow_send_buffer(descriptor, wanted_buffer);
  grow_receive_buffer(descriptor, wanted_buffer);
  set_option(descriptor, SOL_UDP, UDP_GRO, 1);
  // Several workers on one host may listen to the same group.
  if (address.sin_port != 0) set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
  checked(::bind(descriptor.get(), as_sockaddr(address), sizeof address), "bind a UDP socket");
}

UdpLink::UdpLink(EventLoop& loop, Ipv4Address root, std::uint16_t udp_port, Listener listener)
    : loop_{loop},
      udp_port_{udp_port},
      listener_{std::move(listener)},
      path_{path_to(socket_address(root, udp_port))},
      unicast_{*this, {.sin_family = AF_INET, .sin_addr = path_.local_address}},
      incoming_(largest_receive),
      outgoing_(max_merged_payload) {}

// Connecting a UDP socket sends nothing, but makes the kernel choose the route.
UdpLink::Path UdpLink::path_to(const sockaddr_in& root) {
  const Descriptor probe = open_udp_socket();
  if (::connect(probe.get(), as_sockaddr(root), sizeof root) < 0) {
    const std::string cause = error_text(errno);
    throw WorkerError{
        WorkerError::Cause::no_switch,
        fmt::format(
            "no route to a switch at {}: {}; give this host an address on the switch's network",
            to_string(std::bit_cast<Ipv4Address>(root.sin_addr)), cause)};
  }
  sockaddr_in local{};
  socklen_t size = sizeof local;
  checked(::getsockname(probe.get(), as_sockaddr(local), &size), "learn this host's address");
  const int mtu = checked(get_option(probe, IPPROTO_IP, IP_MTU), "learn the MTU");
  return {.local_address = local.sin_addr, .mtu = static_cast<std::size_t>(mtu)};
}

// The kernel charges a datagram up to twice its size.
ByteSize UdpLink::receive_buffer() const {
  const int granted =
      checked(get_option(unicast_.descriptor, SOL_SOCKET, SO_RCVBUF), "learn a buffer's size");
  return {static_cast<std::uint64_t>(granted) / 2};
}

void UdpLink::join_group(Ipv4Address group) {
  const sockaddr_in address = socket_address(group, udp_port_);
  const ip_mreq membership{.imr_multiaddr = address.sin_addr, .imr_interface = path_.local_address};
  checked(set_option(multicast_.emplace(*this, address).descriptor, IPPROTO_IP, IP_ADD_MEMBERSHIP,
                     membership),
          "join the job's multicast group");
}

void UdpLink::receive_batch(const Descriptor& socket) {
  for (std::size_t i = 0; i < receives_in_a_batch; ++i) {
    SegmentNote note;
    iovec place = as_iovec(incoming_);
    msghdr header{
        .msg_iov = &place, .msg_iovlen = 1, .msg_control = &note, .msg_controllen = sizeof note};
    const ssize_t size = ::recvmsg(socket.get(), &header, 0);
    if (size < 0) break;

    const Time now = loop_.now();
    const std::size_t segment = note.received_size() != 0 ? note.received_size() : largest_receive;
    for (Bytes rest = Bytes{incoming_}.first(static_cast<std::size_t>(size)); !rest.empty();) {
      const Bytes datagram = rest.first(std::min(segment, rest.size()));
      listener_.on_datagram(datagram, now);
      rest = rest.subspan(datagram.size());
    }
  }
  listener_.on_batch_end();
}

MutableBytes UdpLink::add(Ipv4Address to, const Message& message) {
  const std::size_t size = datagram_size(Format::full, message.value_count);
  if (size != segment_size_ || to != destination_ || segments_ == segments_in_one_send(size))
    flush();
  destination_ = to;
  segment_size_ = size;

  const MutableBytes place = MutableBytes{outgoing_}.subspan(segments_++ * size, size);
  if (!path_loses_merged_) return frame_message(message, place);
  Message marked = message;
  marked.unmerged = true;
  return frame_message(marked, place);
}

void UdpLink::flush() {
  const std::size_t segments = std::exchange(segments_, 0);
  const Bytes datagrams = Bytes{outgoing_}.first(segments * segment_size_);
  if (segments > 1 && kernel_cuts_datagrams_ && !path_loses_merged_) {
    // Older kernels refuse to cut for an interface that has checksum offload turned off.
    if (send(datagrams, true) || (errno != EIO && errno != EINVAL)) return;
    kernel_cuts_datagrams_ = false;
  }
  for (std::size_t i = 0; i < segments; ++i)
    send(datagrams.subspan(i * segment_size_, segment_size_), false);
}

bool UdpLink::send(Bytes datagrams, bool as_segments) {
  sockaddr_in to = socket_address(destination_, udp_port_);
  iovec place = as_iovec(datagrams);
  SegmentNote note = SegmentNote::for_sending(static_cast<std::uint16_t>(segment_size_));
  const msghdr header{.msg_name = &to,
                      .msg_namelen = sizeof to,
                      .msg_iov = &place,
                      .msg_iovlen = 1,
                      .msg_control = as_segments ? &note : nullptr,
                      .msg_controllen = as_segments ? sizeof note : 0};
  return ::sendmsg(unicast_.descriptor.get(), &header, 0) >= 0;
}

}  // namespace triode
