// Sends one flow's requests in a simulation, and times their results.
#pragma once

#include "triode/experiments/scenario/outcome.hpp"
#include "triode/experiments/scenario/request_contents.hpp"
#include "triode/experiments/sim/virtual_fabric.hpp"

namespace triode {

// A lost request is not sent again.
class RequestSource : Pinned {
 public:
  // Its times count from now.
  RequestSource(Clock& clock, VirtualFabric& fabric, const Scenario& scenario, std::size_t flow);

  [[nodiscard]] bool has_ended() const { return !alarm_.is_set(); }
  [[nodiscard]] double share_done() const {
    return static_cast<double>(outcome_.sent) / static_cast<double>(flow_.count);
  }
  [[nodiscard]] const RequestOutcome& outcome() const { return outcome_; }

 private:
  void send_next();
  void receive(const Frame& frame, const DatagramView& view);

  Clock& clock_;
  const RequestFlow& flow_;
  KeyedRng gaps_;
  std::unique_ptr<RequestContents> contents_;
  SimulatedHost& host_;
  SimulatedHost::Ends ends_;
  std::vector<Time> sent_at_;
  RequestOutcome outcome_;
  Alarm alarm_{clock_, [this] { send_next(); }};
};

}  // namespace triode
