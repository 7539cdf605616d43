#include "triode/host/udp_driver.hpp"

#include <fmt/format.h>
#include <netinet/udp.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "triode/emu_core/net/segments.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

constexpr ByteSize wanted_buffer = mebibytes(16);
constexpr std::size_t max_receive = 65'536;
constexpr std::size_t receives_in_a_batch = 16;

// The control messages that go with a send or a receive: its segment size, and its ECN field.
struct ControlMessages {
  alignas(cmsghdr) std::array<std::uint8_t, 2 * CMSG_SPACE(sizeof(int))> bytes{};
  std::size_t size = 0;

  template <class Value>
  void add(int level, int type, Value value) {
    const cmsghdr header{
        .cmsg_len = CMSG_LEN(sizeof value), .cmsg_level = level, .cmsg_type = type};
    std::memcpy(&bytes[size], &header, sizeof header);
    std::memcpy(&bytes[size + CMSG_LEN(0)], &value, sizeof value);
    size += CMSG_SPACE(sizeof value);
  }

  // Zero if the kernel wrote no such message.
  template <class Value>
  [[nodiscard]] Value find(int level, int type) const {
    Value value{};
    for (std::size_t at = 0; at < size; at += CMSG_SPACE(sizeof(int))) {
      cmsghdr header{};
      std::memcpy(&header, &bytes[at], sizeof header);
      if (header.cmsg_level == level && header.cmsg_type == type)
        std::memcpy(&value, &bytes[at + CMSG_LEN(0)], sizeof value);
    }
    return value;
  }
};

}  // namespace

UdpDriver::Socket::Socket(UdpDriver& driver, UdpAddress address)
    : descriptor{open_udp_socket()},
      watch{driver.loop_, descriptor.get(), [this, &driver] { driver.receive_batch(descriptor); }} {
  grow_send_buffer(descriptor, wanted_buffer);
  grow_receive_buffer(descriptor, wanted_buffer);
  set_option(descriptor, SOL_UDP, UDP_GRO, 1);
  set_option(descriptor, IPPROTO_IP, IP_RECVTOS, 1);
  // Several workers on one host may listen to the same group.
  if (address.ip.is_multicast()) set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
  const sockaddr_in own = socket_address(address.ip, address.port);
  checked(::bind(descriptor.get(), as_sockaddr(own), sizeof own),
          fmt::format("listen at {}, UDP port {}", to_string(address.ip), address.port));
}

UdpDriver::UdpDriver(EventLoop& loop, UdpAddress local, Listener listener)
    : loop_{loop},
      listener_{std::move(listener)},
      local_address_{local.ip},
      unicast_{*this, local},
      incoming_(max_receive),
      outgoing_(max_receive) {}

// Connecting a UDP socket sends nothing, but makes the kernel choose the route.
std::optional<UdpDriver::Path> UdpDriver::Path::to(Ipv4Address peer, std::uint16_t udp_port) {
  const Descriptor probe = open_udp_socket();
  const sockaddr_in remote = socket_address(peer, udp_port);
  if (::connect(probe.get(), as_sockaddr(remote), sizeof remote) < 0) return std::nullopt;
  sockaddr_in local{};
  socklen_t size = sizeof local;
  checked(::getsockname(probe.get(), as_sockaddr(local), &size), "learn this host's address");
  const int mtu = checked(get_option(probe, IPPROTO_IP, IP_MTU), "learn the MTU");
  return Path{.local_address = std::bit_cast<Ipv4Address>(local.sin_addr),
              .mtu = static_cast<std::size_t>(mtu)};
}

// The kernel charges a datagram up to twice its size.
ByteSize UdpDriver::receive_buffer() const {
  const int granted =
      checked(get_option(unicast_.descriptor, SOL_SOCKET, SO_RCVBUF), "learn a buffer's size");
  return {static_cast<std::uint64_t>(granted) / 2};
}

void UdpDriver::join_group(UdpAddress group) {
  const ip_mreq membership{.imr_multiaddr = std::bit_cast<in_addr>(group.ip),
                           .imr_interface = std::bit_cast<in_addr>(local_address_)};
  checked(set_option(multicast_.emplace(*this, group).descriptor, IPPROTO_IP, IP_ADD_MEMBERSHIP,
                     membership),
          "join the job's multicast group");
}

void UdpDriver::receive_batch(const Descriptor& socket) {
  for (std::size_t i = 0; i < receives_in_a_batch; ++i) {
    ControlMessages control;
    sockaddr_in from{};
    iovec place = as_iovec(incoming_);
    msghdr header{.msg_name = &from,
                  .msg_namelen = sizeof from,
                  .msg_iov = &place,
                  .msg_iovlen = 1,
                  .msg_control = control.bytes.data(),
                  .msg_controllen = control.bytes.size()};
    const ssize_t size = ::recvmsg(socket.get(), &header, 0);
    if (size < 0) break;

    control.size = header.msg_controllen;
    const Arrival arrival{
        .from = {std::bit_cast<Ipv4Address>(from.sin_addr), network_order(from.sin_port)},
        .ecn = static_cast<Ecn>(control.find<std::uint8_t>(IPPROTO_IP, IP_TOS) & 3U),
        .time = loop_.now()};
    const auto merged = static_cast<std::size_t>(control.find<int>(SOL_UDP, UDP_GRO));
    Bytes rest = Bytes{incoming_}.first(static_cast<std::size_t>(size));
    do {
      const Bytes datagram = merged != 0 ? rest.first(std::min(merged, rest.size())) : rest;
      listener_.on_datagram(datagram, arrival);
      rest = rest.subspan(datagram.size());
    } while (!rest.empty());
  }
  listener_.on_batch_end();
}

// Empty datagrams cannot be merged.
MutableBytes UdpDriver::add(UdpAddress to, std::size_t size, Ecn ecn) {
  if (size != segment_size_ || to != destination_ || ecn != ecn_ || size == 0 ||
      segments_ == max_segments_) {
    flush();
    destination_ = to;
    ecn_ = ecn;
    segment_size_ = size;
    max_segments_ = segments_in_one_send(size);
  }
  return MutableBytes{outgoing_}.subspan(segments_++ * size, size);
}

void UdpDriver::flush() {
  const std::size_t segments = std::exchange(segments_, 0);
  const Bytes datagrams = Bytes{outgoing_}.first(segments * segment_size_);
  if (segments > 1 && merges_) {
    // Older kernels refuse UDP GSO on an interface that has checksum offload turned off.
    if (send(datagrams, true) || errno == EAGAIN || errno == ENOBUFS) return;
    merges_ = errno != EIO && errno != EINVAL;
  }
  for (std::size_t i = 0; i < segments; ++i) {
    const bool is_sent = send(datagrams.subspan(i * segment_size_, segment_size_), false);
    if (!is_sent && errno != EAGAIN && errno != ENOBUFS) send_error_ = errno;
  }
}

bool UdpDriver::send(Bytes datagrams, bool as_segments) {
  sockaddr_in to = socket_address(destination_.ip, destination_.port);
  iovec place = as_iovec(datagrams);
  ControlMessages control;
  if (as_segments) control.add(SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(segment_size_));
  if (ecn_ != Ecn::not_capable) control.add(IPPROTO_IP, IP_TOS, static_cast<int>(ecn_));
  const msghdr header{.msg_name = &to,
                      .msg_namelen = sizeof to,
                      .msg_iov = &place,
                      .msg_iovlen = 1,
                      .msg_control = control.size > 0 ? control.bytes.data() : nullptr,
                      .msg_controllen = control.size};
  return ::sendmsg(unicast_.descriptor.get(), &header, 0) >= 0;
}

}  // namespace triode
