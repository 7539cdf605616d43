#include "triode/host/udp_driver.hpp"

#include <netinet/udp.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

constexpr ByteSize wanted_buffer = mebibytes(16);
constexpr std::size_t max_receive = 65'536;
constexpr std::size_t receives_in_a_batch = 16;

// The one control message that goes with a send or a receive: its segment size.
struct SegmentSizeMessage {
  alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof(int))> bytes{};

  static SegmentSizeMessage for_sending(std::uint16_t size) {
    SegmentSizeMessage control;
    const cmsghdr header{
        .cmsg_len = CMSG_LEN(sizeof size), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT};
    std::memcpy(control.bytes.data(), &header, sizeof header);
    std::memcpy(&control.bytes[CMSG_LEN(0)], &size, sizeof size);
    return control;
  }

  // Zero if the kernel merged nothing, and so wrote no control message.
  [[nodiscard]] std::size_t received_size() const {
    int size = 0;
    std::memcpy(&size, &bytes[CMSG_LEN(0)], sizeof size);
    return static_cast<std::size_t>(size);
  }
};

}  // namespace

UdpDriver::Socket::Socket(UdpDriver& driver, const sockaddr_in& address)
    : descriptor{open_udp_socket()},
      watch{driver.loop_, descriptor.get(), [this, &driver] { driver.receive_batch(descriptor); }} {
  grow_send_buffer(descriptor, wanted_buffer);
  grow_receive_buffer(descriptor, wanted_buffer);
  set_option(descriptor, SOL_UDP, UDP_GRO, 1);
  // Several workers on one host may listen to the same group.
  if (address.sin_port != 0) set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
  checked(::bind(descriptor.get(), as_sockaddr(address), sizeof address), "bind a UDP socket");
}

UdpDriver::UdpDriver(EventLoop& loop, const Path& path, std::uint16_t udp_port, Listener listener)
    : loop_{loop},
      udp_port_{udp_port},
      listener_{std::move(listener)},
      path_{path},
      unicast_{*this, {.sin_family = AF_INET, .sin_addr = path_.local_address}},
      incoming_(max_receive),
      outgoing_(max_merged_payload) {}

// Connecting a UDP socket sends nothing, but makes the kernel choose the route.
std::optional<UdpDriver::Path> UdpDriver::Path::to(Ipv4Address peer, std::uint16_t udp_port) {
  const Descriptor probe = open_udp_socket();
  const sockaddr_in remote = socket_address(peer, udp_port);
  if (::connect(probe.get(), as_sockaddr(remote), sizeof remote) < 0) return std::nullopt;
  sockaddr_in local{};
  socklen_t size = sizeof local;
  checked(::getsockname(probe.get(), as_sockaddr(local), &size), "learn this host's address");
  const int mtu = checked(get_option(probe, IPPROTO_IP, IP_MTU), "learn the MTU");
  return Path{.local_address = local.sin_addr, .mtu = static_cast<std::size_t>(mtu)};
}

// The kernel charges a datagram up to twice its size.
ByteSize UdpDriver::receive_buffer() const {
  const int granted =
      checked(get_option(unicast_.descriptor, SOL_SOCKET, SO_RCVBUF), "learn a buffer's size");
  return {static_cast<std::uint64_t>(granted) / 2};
}

void UdpDriver::join_group(Ipv4Address group) {
  const sockaddr_in address = socket_address(group, udp_port_);
  const ip_mreq membership{.imr_multiaddr = address.sin_addr, .imr_interface = path_.local_address};
  checked(set_option(multicast_.emplace(*this, address).descriptor, IPPROTO_IP, IP_ADD_MEMBERSHIP,
                     membership),
          "join the job's multicast group");
}

void UdpDriver::receive_batch(const Descriptor& socket) {
  for (std::size_t i = 0; i < receives_in_a_batch; ++i) {
    SegmentSizeMessage control;
    iovec place = as_iovec(incoming_);
    msghdr header{.msg_iov = &place,
                  .msg_iovlen = 1,
                  .msg_control = &control,
                  .msg_controllen = sizeof control};
    const ssize_t size = ::recvmsg(socket.get(), &header, 0);
    if (size < 0) break;

    const Time now = loop_.now();
    const std::size_t segment =
        control.received_size() != 0 ? control.received_size() : max_receive;
    for (Bytes rest = Bytes{incoming_}.first(static_cast<std::size_t>(size)); !rest.empty();) {
      const Bytes datagram = rest.first(std::min(segment, rest.size()));
      listener_.on_datagram(datagram, now);
      rest = rest.subspan(datagram.size());
    }
  }
  listener_.on_batch_end();
}

MutableBytes UdpDriver::add(Ipv4Address to, std::size_t size) {
  if (size != segment_size_ || to != destination_ || segments_ == segments_in_one_send(size))
    flush();
  destination_ = to;
  segment_size_ = size;

  return MutableBytes{outgoing_}.subspan(segments_++ * size, size);
}

void UdpDriver::flush() {
  const std::size_t segments = std::exchange(segments_, 0);
  const Bytes datagrams = Bytes{outgoing_}.first(segments * segment_size_);
  if (segments > 1 && merges_) {
    // Older kernels refuse UDP GSO on an interface that has checksum offload turned off.
    if (send(datagrams, true) || (errno != EIO && errno != EINVAL)) return;
    merges_ = false;
  }
  for (std::size_t i = 0; i < segments; ++i)
    send(datagrams.subspan(i * segment_size_, segment_size_), false);
}

bool UdpDriver::send(Bytes datagrams, bool as_segments) {
  sockaddr_in to = socket_address(destination_, udp_port_);
  iovec place = as_iovec(datagrams);
  SegmentSizeMessage control =
      SegmentSizeMessage::for_sending(static_cast<std::uint16_t>(segment_size_));
  const msghdr header{.msg_name = &to,
                      .msg_namelen = sizeof to,
                      .msg_iov = &place,
                      .msg_iovlen = 1,
                      .msg_control = as_segments ? &control : nullptr,
                      .msg_controllen = as_segments ? sizeof control : 0};
  return ::sendmsg(unicast_.descriptor.get(), &header, 0) >= 0;
}

}  // namespace triode
