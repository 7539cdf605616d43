// One rank of a job that shares work. At a crash it loses its worker, and when it is back it starts
// a new one, which knows nothing of the run and must join it.
#pragma once

#include "triode/experiments/apps/worker_app.hpp"
#include "triode/experiments/collectives/switch_collective.hpp"

namespace triode {

class RestartingWorkerApp final : public App {
 public:
  RestartingWorkerApp(Host& host, WorkerTask task, SwitchCollective::Setup setup,
                      RankOutcome& outcome);

  [[nodiscard]] bool is_ready() const override {
    return !worker_ || has_started_ || worker_->is_ready();
  }
  void on_start(Host& host) override;
  void on_datagram(Host& host, const ReceivedDatagram& datagram) override {
    if (worker_) worker_->on_datagram(host, datagram);
  }
  void on_timer(Host& host, TimerId timer) override;
  void on_stop(Host& host) override;
  [[nodiscard]] std::optional<double> progress() const override {
    return worker_ ? worker_->progress() : std::nullopt;
  }

 private:
  void await_next_crash(Host& host);
  void crash(Host& host);

  WorkerTask task_;
  SwitchCollective::Setup setup_;
  RankOutcome& outcome_;
  std::vector<Crash> crashes_;
  std::unique_ptr<WorkerApp<SwitchCollective>> worker_;  // null while the rank is down
  Time origin_;
  bool has_started_ = false;
  bool has_crashed_ = false;
};

}  // namespace triode
