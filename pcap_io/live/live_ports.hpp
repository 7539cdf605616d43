#pragma once

#include <deque>

#include "triode/pcap_io/live/live_port.hpp"

namespace triode {

// A switch's live ports. They open and close side by side, and hear the kernel's news of their
// interfaces.
class LivePorts : Pinned {
 public:
  // With no `io`, each port takes the right one for its interface.
  LivePorts(EventLoop& loop, FramePool& frames, std::optional<Io> io, std::size_t count);
  ~LivePorts();

  LivePort& add(LiveIngress& ingress, Port port, std::string interface);
  // After the last add(). Throws a RunError.
  void finish_opening();
  // Once the program has loaded: from now on it is told of links that are down.
  void follow_interfaces();

  // Brings the counts of the kernel's drops up to date.
  void collect_kernel_drops();

 private:
  void read_news();

  LiveContext context_;
  NetlinkSocket news_;
  std::deque<LivePort> ports_;
  Watch watch_;
};

}  // namespace triode
