// Emulates a transponder or a server, which applies operations to frames according to their labels
// (destination MAC addresses).
#pragma once

#include <deque>
#include <map>

#include "triode/photonics/fibre/problem.hpp"

namespace triode::photonics {

class EmulatedSite : Pinned {
 public:
  // One end of its link, where frames arrive.
  class InputPort final : public PortDevice {
   public:
    // A frame goes to `computed` after its last operation here. Frames with no operation here go to
    // `passed`.
    InputPort(EmulatedSite& site, PortDevice& passed, PortDevice& computed)
        : site_{site}, passed_{passed}, computed_{computed} {}

    // The operation must outlive this.
    void assign(MacAddress label, const Operation& operation, MacAddress next_label);

    Refused send(Frame frame) override;
    void flush() override { passed_.flush(); }

   private:
    friend class EmulatedSite;

    struct Assignment {
      const Operation* operation;
      MacAddress next_label;
    };

    Refused take(Frame frame, PortDevice& otherwise);

    EmulatedSite& site_;
    PortDevice& passed_;
    PortDevice& computed_;
    std::map<decltype(MacAddress::octets), Assignment> assignments_;
  };

  EmulatedSite(Clock& clock, FramePool& frames, const ComputeSite& site);

  InputPort& add_input_port(PortDevice& passed, PortDevice& computed) {
    return input_ports_.emplace_back(*this, passed, computed);
  }

  [[nodiscard]] std::uint64_t operations_done() const { return operations_done_; }
  [[nodiscard]] std::uint64_t queue_drops() const { return queue_.counters().queue_drops; }

 private:
  struct QueuedOperation {
    InputPort* input_port;
    InputPort::Assignment assignment;
  };

  void compute(const Frame& frame);

  FramePool& frames_;
  std::deque<InputPort> input_ports_;
  std::seed_seq no_seed_;  // nothing here is random
  Link queue_;
  std::deque<QueuedOperation> queued_;  // one for each frame in queue_
  std::uint64_t operations_done_ = 0;
};

}  // namespace triode::photonics
