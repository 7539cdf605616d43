// The few socket calls that ports and workers share, with their casts in one place.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <type_traits>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/address.hpp"
#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/time/units.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

inline sockaddr_in socket_address(Ipv4Address address, std::uint16_t port) {
  return {.sin_family = AF_INET,
          .sin_port = network_order(port),
          .sin_addr = std::bit_cast<in_addr>(address)};
}

inline Descriptor open_udp_socket() {
  return Descriptor{checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                            "open a UDP socket")};
}

template <class Address>
auto* as_sockaddr(Address& address) {
  using Generic = std::conditional_t<std::is_const_v<Address>, const sockaddr, sockaddr>;
  return reinterpret_cast<Generic*>(&address);
}

// An iovec is not const even where the kernel only reads it.
inline iovec as_iovec(Bytes bytes) {
  return {.iov_base = const_cast<std::uint8_t*>(bytes.data()), .iov_len = bytes.size()};
}

template <class Value>
int set_option(const Descriptor& socket, int level, int option, const Value& value) {
  return ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

// Returns -1 on failure.
inline int get_option(const Descriptor& socket, int level, int option) {
  int value = 0;
  socklen_t size = sizeof value;
  return ::getsockopt(socket.get(), level, option, &value, &size) == 0 ? value : -1;
}

// These two set a socket's buffer size. Without the privilege to force it, they get as much as the
// machine's limits allow.
inline void grow_send_buffer(const Descriptor& socket, ByteSize size) {
  const auto bytes = static_cast<int>(size.bytes);
  if (set_option(socket, SOL_SOCKET, SO_SNDBUFFORCE, bytes) < 0) {
    set_option(socket, SOL_SOCKET, SO_SNDBUF, bytes);
  }
}

inline void grow_receive_buffer(const Descriptor& socket, ByteSize size) {
  const auto bytes = static_cast<int>(size.bytes);
  if (set_option(socket, SOL_SOCKET, SO_RCVBUFFORCE, bytes) < 0) {
    set_option(socket, SOL_SOCKET, SO_RCVBUF, bytes);
  }
}

}  // namespace triode
