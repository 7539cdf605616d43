// A transponder or a server at work: it does operations on the frames that bear certain labels.
#pragma once

#include <deque>
#include <map>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/photonics/fibre/problem.hpp"

namespace triode::photonics {

class WorkingSite : Pinned {
 public:
  // One end of its link, where frames arrive.
  class Entrance final : public PortDevice {
   public:
    // A frame goes to `computed` after its last operation here, and any other to `passed`.
    Entrance(WorkingSite& site, PortDevice& passed, PortDevice& computed)
        : site_{site}, passed_{passed}, computed_{computed} {}

    // The operation must outlive this.
    void assign(MacAddress label, const Operation& operation, MacAddress next_label);

    Refused send(Frame frame) override;
    void flush() override { passed_.flush(); }

   private:
    friend class WorkingSite;

    struct Duty {
      const Operation* operation;
      MacAddress next_label;
    };

    Refused take(Frame frame, PortDevice& otherwise);

    WorkingSite& site_;
    PortDevice& passed_;
    PortDevice& computed_;
    std::map<decltype(MacAddress::octets), Duty> duties_;
  };

  WorkingSite(Clock& clock, FramePool& frames, const Site& site);

  Entrance& add_entrance(PortDevice& passed, PortDevice& computed) {
    return entrances_.emplace_back(*this, passed, computed);
  }

  [[nodiscard]] std::uint64_t operations_done() const { return operations_done_; }
  [[nodiscard]] std::uint64_t queue_drops() const { return queue_.counters().queue_drops; }

 private:
  struct Errand {
    Entrance* entrance;
    Entrance::Duty duty;
  };

  void compute(const Frame& frame);

  FramePool& frames_;
  std::deque<Entrance> entrances_;
  std::seed_seq no_seed_;  // nothing here is random
  Link queue_;
  std::deque<Errand> errands_;  // of the frames in the queue
  std::uint64_t operations_done_ = 0;
};

}  // namespace triode::photonics
