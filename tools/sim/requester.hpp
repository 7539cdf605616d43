#pragma once

#include <memory>
#include <vector>

#include "triode/emu_core/dice.hpp"
#include "triode/tools/scenario/outcome.hpp"
#include "triode/tools/sim/virtual_fabric.hpp"

namespace triode {

// Sends one flow's requests, with values at random, and checks each result against what the model
// or the chain gives away from the network. It sends nothing twice.
class Requester : Pinned {
 public:
  // What is asked for, and how a right result is known.
  class Errand : public Interface {
   public:
    enum class Fate : std::uint8_t { right, wrong, rejected };

    struct Result {
      std::uint32_t number;
      Fate fate;
    };

    virtual void send(std::uint32_t number) = 0;
  };

  // Its times count from now.
  Requester(Clock& clock, VirtualFabric& fabric, const Scenario& scenario, std::size_t flow);

  [[nodiscard]] bool has_ended() const { return !alarm_.is_set(); }
  [[nodiscard]] double share_done() const {
    return static_cast<double>(outcome_.sent) / static_cast<double>(flow_.count);
  }
  [[nodiscard]] const RequestOutcome& outcome() const { return outcome_; }

 private:
  void send_next();
  void note(Errand::Result result);

  Clock& clock_;
  const RequestFlow& flow_;
  Dice gaps_;
  std::unique_ptr<Errand> errand_;
  std::vector<Time> sent_at_;
  RequestOutcome outcome_;
  Alarm alarm_{clock_, [this] { send_next(); }};
};

}  // namespace triode
