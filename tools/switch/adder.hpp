#pragma once

#include <deque>
#include <optional>

#include "triode/chip/switch.hpp"
#include "triode/emu_core/fabric/topology.hpp"

namespace triode {

// Stands for an aggregator that is slower than its ports: the contributions that are addressed to
// the switch wait here in one queue, whichever port they came by.
class Adder : Pinned {
 public:
  Adder(Clock& clock, Switch& core, const AdderSettings& settings);

  // The frame must be a single datagram.
  [[nodiscard]] bool is_for_it(const Frame& frame) const;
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
