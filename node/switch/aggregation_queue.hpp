// Stands for an aggregator that is slower than its ports: the contributions that are addressed to
// the switch wait here in one queue, whichever port they came by. It marks ECN as a port does.
#pragma once

#include "triode/chip/core/switch.hpp"
#include "triode/planning/topology/topology.hpp"

namespace triode {

class AggregationQueue : Pinned {
 public:
  AggregationQueue(Clock& clock, Switch& core, const AggregationSpeed& settings, bool marks_ecn);

  [[nodiscard]] const Link& link() const { return queue_; }

  // The frame must be a single datagram.
  [[nodiscard]] bool accepts(const Frame& frame) const;
  void receive(Port port, Frame frame);

  // At the end of a live run: accounts for the frames that still wait.
  void stop();

 private:
  Switch& core_;
  std::seed_seq no_seed_;  // nothing here is random
  Link queue_;
  std::deque<Port> ports_;  // of the frames in the queue
};

}  // namespace triode
