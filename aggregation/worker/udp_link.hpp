#pragma once

#include <netinet/in.h>

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "triode/aggregation/worker/setup.hpp"
#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/time/event_loop.hpp"

namespace triode {

// A worker's UDP sockets. The kernel's cost is per packet, so datagrams cross it many at a time,
// by segment offload, in both directions. Failures to open are WorkerErrors or RunErrors.
class UdpLink final : public Outbox {
 public:
  struct Listener {
    std::function<void(Bytes datagram, Time now)> on_datagram;
    std::function<void()> on_batch_end;
  };

  UdpLink(EventLoop& loop, Ipv4Address root, std::uint16_t udp_port, Listener listener);

  [[nodiscard]] std::size_t mtu() const { return path_.mtu; }
  // The bytes of datagrams that the kernel will surely hold for us.
  [[nodiscard]] ByteSize receive_buffer() const;
  void join_group(Ipv4Address group);
  // And asks the switches to do the same. Returns false if it has stopped already.
  bool stop_merging() { return !std::exchange(path_loses_merged_, true); }

  MutableBytes add(Ipv4Address to, const Message& message) override;
  // What the kernel has no room for is lost, as it could be on any link.
  void flush();

 private:
  struct Path {
    in_addr local_address;
    std::size_t mtu;
  };

  struct Socket {
    Socket(UdpLink& link, const sockaddr_in& address);

    Descriptor descriptor;
    Watch watch;
  };

  static Path path_to(const sockaddr_in& root);
  void receive_batch(const Descriptor& socket);
  bool send(Bytes datagrams, bool as_segments);

  EventLoop& loop_;
  std::uint16_t udp_port_;
  Listener listener_;
  Path path_;
  Socket unicast_;
  std::optional<Socket> multicast_;
  std::vector<std::uint8_t> incoming_;

  // Datagrams of one size, for one address.
  std::vector<std::uint8_t> outgoing_;
  Ipv4Address destination_;
  std::size_t segment_size_ = 0;
  std::size_t segments_ = 0;
  bool kernel_cuts_datagrams_ = true;
  bool path_loses_merged_ = false;
};

}  // namespace triode
