// One rank of a job in virtual time. It drives a TrainingLoop, and the real worker's protocol.
#pragma once

#include "triode/aggregation/worker/core.hpp"
#include "triode/experiments/scenario/outcome.hpp"
#include "triode/experiments/sim/contributor_check.hpp"
#include "triode/experiments/sim/simulated_host.hpp"

namespace triode {

class SimulatedWorker final : private Outbox {
 public:
  struct Context {
    Clock& clock;
    SimulatedHost& host;
    ContributorCheck& check;
  };

  // It begins to join at once.
  SimulatedWorker(const Context& context, const ScenarioJob& job, const WorkerSetup& setup);

  // Starts the first step, and the time until any crash, after the job's `start`.
  void begin();

  // Stops it early, because its job can never end.
  void give_up() { has_stopped_ = true; }

  // Whether it crashed too early to contribute to the last step.
  [[nodiscard]] bool is_lost() const {
    return has_crashed_ && steps_done() + 1 < job_.workload.steps;
  }
  [[nodiscard]] bool has_joined() const { return core_.terms() != nullptr; }
  [[nodiscard]] bool has_failed() const { return core_.failure().has_value(); }
  [[nodiscard]] bool has_ended() const { return has_stopped_ || has_failed(); }
  [[nodiscard]] std::size_t steps_done() const { return loop_.record().steps.size(); }
  [[nodiscard]] RankOutcome outcome() const;

 private:
  MutableBytes add(Ipv4Address to, const Message& message) override;
  void receive(const Frame& frame, const DatagramView& view);
  void crash();
  void pump();
  bool advance(Time now);
  void take_next_action(Time now);

  Context context_;
  const ScenarioJob& job_;
  Rank rank_;
  std::uint16_t udp_port_;
  WorkerCore core_;
  TrainingLoop loop_;
  Payload being_filled_;
  bool has_stopped_ = false;
  bool has_crashed_ = false;
  Time origin_;
  Time wakes_at_ = Time::max();
  Time alarm_due_;
  Alarm alarm_{context_.clock, [this] { pump(); }};
  Alarm crash_{context_.clock, [this] { crash(); }};
};

}  // namespace triode
