// A host's UDP sockets, on an event loop.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "triode/emu_core/net/headers.hpp"
#include "triode/platform/files/descriptor.hpp"
#include "triode/platform/system/event_loop.hpp"

namespace triode {

// The kernel's cost is per packet, so datagrams are sent and received many at a time, by UDP GSO
// and GRO. Failures to open are RunErrors.
class UdpDriver : Pinned {
 public:
  struct Arrival {
    UdpAddress from;
    Ecn ecn;
    Time time;
  };

  struct Listener {
    std::function<void(Bytes datagram, const Arrival& arrival)> on_datagram;
    std::function<void()> on_batch_end;
  };

  struct Path {
    // Nothing, with errno set, if the kernel has no route there.
    static std::optional<Path> to(Ipv4Address peer, std::uint16_t udp_port);

    Ipv4Address local_address;
    std::size_t mtu;
  };

  // Port 0 is any that is free.
  UdpDriver(EventLoop& loop, UdpAddress local, Listener listener);

  // How many bytes of datagrams the socket's receive buffer is sure to hold.
  [[nodiscard]] ByteSize receive_buffer() const;
  void join_group(UdpAddress group);
  // Sends each datagram on its own from now on, for a path that loses merged ones.
  void stop_merging() { merges_ = false; }

  // Returns the place for the next datagram's payload, which is valid until the next call.
  MutableBytes add(UdpAddress to, std::size_t size, Ecn ecn = Ecn::not_capable);
  // Sends the added datagrams. Those that the kernel has no room for are lost, as on any link.
  void flush();
  // The errno of the last send that failed for any other reason, or zero.
  [[nodiscard]] int send_error() const { return send_error_; }

 private:
  struct Socket {
    Socket(UdpDriver& driver, UdpAddress address);

    Descriptor descriptor;
    DescriptorWatch watch;
  };

  void receive_batch(const Descriptor& socket);
  bool send(Bytes datagrams, bool as_segments);

  EventLoop& loop_;
  Listener listener_;
  Ipv4Address local_address_;
  Socket unicast_;
  std::optional<Socket> multicast_;
  std::vector<std::uint8_t> incoming_;

  // The datagrams that wait for flush(), which all have one size and one destination.
  std::vector<std::uint8_t> outgoing_;
  UdpAddress destination_;
  Ecn ecn_ = Ecn::not_capable;
  std::size_t segment_size_ = 0;
  std::size_t segments_ = 0;
  std::size_t max_segments_ = 0;
  bool merges_ = true;
  int send_error_ = 0;
};

}  // namespace triode
