// One rank of a scenario's job, as an app. It drives a TrainingLoop, and the worker's protocol.
#pragma once

#include "triode/aggregation/worker/core.hpp"
#include "triode/experiments/apps/contributor_check.hpp"
#include "triode/experiments/scenario/outcome.hpp"

namespace triode {

// What a job's ranks share in a simulation, where one process has them all.
struct SimulatedJob : Pinned {
  explicit SimulatedJob(const ScenarioJob& job) : check{job} {}

  ContributorCheck check;
  std::vector<Host*> hosts;
  std::size_t lost = 0;  // ranks that crashed too early to contribute to the last step
};

class WorkerApp final : public App, private Outbox {
 public:
  // It begins to join at once. `simulated` is null in the lab.
  WorkerApp(Host& host, const ScenarioJob& job, const WorkerSetup& setup, SimulatedJob* simulated,
            RankOutcome& outcome);

  [[nodiscard]] bool is_ready() const override { return core_.terms() != nullptr; }
  void on_start(Host& host) override;
  void on_datagram(Host& host, const ReceivedDatagram& datagram) override;
  void on_timer(Host& host, TimerId timer) override;
  void on_stop(Host& host) override;
  [[nodiscard]] std::optional<double> progress() const override {
    return static_cast<double>(steps_done()) / job_.workload.steps;
  }

 private:
  [[nodiscard]] std::size_t steps_done() const { return loop_.record().steps.size(); }
  MutableBytes add(Ipv4Address to, const Message& message) override;
  void crash();
  void pump();
  bool advance(Time now);
  void take_next_action();

  Host& host_;
  const ScenarioJob& job_;
  SimulatedJob* simulated_;
  RankOutcome& outcome_;
  Rank rank_;
  bool has_values_;
  WorkerCore core_;
  TrainingLoop loop_;
  bool is_done_ = false;
  bool has_crashed_ = false;
  Time origin_;
  Time wakes_at_ = Time::max();
  Time timer_due_ = Time::max();
};

}  // namespace triode
