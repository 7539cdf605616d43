// All of a switch's live ports. It opens and closes them in parallel, and passes them the kernel's
// link events.
#pragma once

#include <list>
#include <map>

#include "triode/pcap_io/live/live_port.hpp"

namespace triode {

class LivePorts : Pinned {
 public:
  // With no `io`, each port uses its interface's preferred_io().
  LivePorts(EventLoop& loop, FramePool& frames, std::optional<Io> io, std::size_t count);
  ~LivePorts();

  LivePort& add(LiveIngress& ingress, Port port, std::string interface);
  // It never waits. `held` is let go once the interface is closed.
  void remove(Port port, std::shared_ptr<void> held);
  // Waits until the removed ports have closed.
  void finish_removing() { closing_.clear(); }
  // After the last add(). Throws a RunError.
  void finish_opening();
  // Call this once the program has loaded. From then on the program is told of links that are down.
  void follow_interfaces();

  // Brings the counts of the kernel's drops up to date.
  void collect_kernel_drops();

 private:
  void read_events();

  LiveContext context_;
  NetlinkSocket link_events_;
  std::map<Port, std::unique_ptr<LivePort>> ports_;
  std::list<std::unique_ptr<LivePort>> closing_;
  DescriptorWatch watch_;
};

}  // namespace triode
