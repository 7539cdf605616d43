#pragma once

#include <variant>
#include <vector>

#include "triode/aggregation/worker/core.hpp"
#include "triode/tools/scenario/outcome.hpp"
#include "triode/tools/sim/auditor.hpp"
#include "triode/tools/sim/host.hpp"

namespace triode {

// One rank of a job in virtual time: the real worker's protocol, driven as run_training() drives it
// live. Where that sleeps, this sets an alarm.
class Trainee final : private Outbox {
 public:
  struct Place {
    Clock& clock;
    Host& host;
    Auditor& auditor;
  };

  // It begins to join at once.
  Trainee(const Place& place, const ScenarioJob& job, const WorkerSetup& setup);

  // Starts the first step, and the time until any crash, after the job's `start`.
  void begin();

  // For a job that can never end.
  void give_up();

  // It crashed before the last step, and so is not in that.
  [[nodiscard]] bool is_lost() const {
    return has_crashed_ && steps_done() + 1 < job_.workload.steps;
  }
  [[nodiscard]] bool has_joined() const { return core_.terms() != nullptr; }
  [[nodiscard]] bool has_failed() const { return core_.failure().has_value(); }
  [[nodiscard]] bool has_ended() const { return stage_ == Stage::ended || has_failed(); }
  [[nodiscard]] std::size_t steps_done() const { return record_.steps.size(); }
  [[nodiscard]] RankOutcome outcome() const;

 private:
  enum class Stage : std::uint8_t { joining, waiting, deciding, computing, reducing, ended };
  using Values = std::variant<std::monostate, std::vector<float>, std::vector<std::int32_t>>;

  MutableBytes add(Ipv4Address to, const Message& message) override;
  void receive(const Frame& frame, const DatagramView& view);
  void crash();
  void pump();
  bool advance(Time now);
  void begin_step(Time now);
  void submit(Part part, Time now);
  void end_step(const Reduction& reduction, Time now);

  Place place_;
  const ScenarioJob& job_;
  Rank rank_;
  std::uint16_t udp_port_;
  WorkerCore core_;
  Values values_;
  Payload being_filled_;

  Stage stage_ = Stage::joining;
  bool has_crashed_ = false;
  Time origin_;
  Time stage_ends_ = Time::max();
  StepRecord step_;
  TrainingRecord record_;

  Time alarm_due_;
  Alarm alarm_{place_.clock, [this] { pump(); }};
  Alarm crash_{place_.clock, [this] { crash(); }};
};

}  // namespace triode
