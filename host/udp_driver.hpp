// A host's UDP sockets, on an event loop.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "triode/emu_core/net/address.hpp"
#include "triode/emu_core/net/bytes.hpp"
#include "triode/platform/files/descriptor.hpp"
#include "triode/platform/system/event_loop.hpp"

namespace triode {

// The kernel's cost is per packet, so datagrams are sent and received many at a time, by UDP GSO
// and GRO. Failures to open are RunErrors.
class UdpDriver : Pinned {
 public:
  struct Listener {
    std::function<void(Bytes datagram, Time now)> on_datagram;
    std::function<void()> on_batch_end;
  };

  struct Path {
    // Nothing, with errno set, if the kernel has no route there.
    static std::optional<Path> to(Ipv4Address peer, std::uint16_t udp_port);

    in_addr local_address;
    std::size_t mtu;
  };

  // Sends to `udp_port`, from an ephemeral port.
  UdpDriver(EventLoop& loop, const Path& path, std::uint16_t udp_port, Listener listener);

  [[nodiscard]] std::size_t mtu() const { return path_.mtu; }
  // How many bytes of datagrams the socket's receive buffer is sure to hold.
  [[nodiscard]] ByteSize receive_buffer() const;
  void join_group(Ipv4Address group);
  // Sends each datagram on its own from now on, for a path that loses merged ones.
  void stop_merging() { merges_ = false; }

  // Returns the place for the next datagram's payload, which is valid until the next call.
  MutableBytes add(Ipv4Address to, std::size_t size);
  // Sends the added datagrams. Those that the kernel has no room for are lost, as on any link.
  void flush();

 private:
  struct Socket {
    Socket(UdpDriver& driver, const sockaddr_in& address);

    Descriptor descriptor;
    Watch watch;
  };

  void receive_batch(const Descriptor& socket);
  bool send(Bytes datagrams, bool as_segments);

  EventLoop& loop_;
  std::uint16_t udp_port_;
  Listener listener_;
  Path path_;
  Socket unicast_;
  std::optional<Socket> multicast_;
  std::vector<std::uint8_t> incoming_;

  // The datagrams that wait for flush(), which all have one size and one destination.
  std::vector<std::uint8_t> outgoing_;
  Ipv4Address destination_;
  std::size_t segment_size_ = 0;
  std::size_t segments_ = 0;
  bool merges_ = true;
};

}  // namespace triode
