// Sends and counts a scenario's background traffic in a testbed, on a thread of its own.
#pragma once

#include "triode/experiments/lab/testbed.hpp"
#include "triode/experiments/scenario/outcome.hpp"
#include "triode/experiments/scenario/traffic_source.hpp"
#include "triode/platform/system/event_loop.hpp"

namespace triode {

class UdpTraffic : Pinned {
 public:
  // It starts at once.
  UdpTraffic(const Scenario& scenario, const Testbed& testbed);
  ~UdpTraffic() { loop_.stop(); }

  std::vector<TrafficOutcome> stop();

 private:
  struct Flow {
    Flow(UdpTraffic& owner, const Scenario& scenario, const Testbed& testbed, std::size_t number);

    Descriptor sender;
    Descriptor receiver;
    std::uint64_t received = 0;
    Watch watch;
    TrafficSource source;
  };

  EventLoop loop_;
  std::deque<Flow> flows_;
  std::future<void> running_;  // last, as its destructor waits for the loop to stop
};

}  // namespace triode
