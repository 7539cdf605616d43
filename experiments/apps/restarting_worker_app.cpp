#include "triode/experiments/apps/restarting_worker_app.hpp"

namespace triode {
namespace {

// The worker has timers 0 and 1.
constexpr TimerId down_timer{2};
constexpr TimerId back_timer{3};
constexpr TimerId give_up_timer{4};
// A root that has not admitted a rank after this long has no other that lives.
constexpr Duration time_to_rejoin = std::chrono::seconds{5};

}  // namespace

RestartingWorkerApp::RestartingWorkerApp(Host& host, WorkerTask task, SwitchCollective::Setup setup,
                                         RankOutcome& outcome)
    : task_{std::move(task)},
      setup_{std::move(setup)},
      outcome_{outcome},
      crashes_{task_.job.workload.schedule.crashes_of(task_.rank)},
      worker_{std::make_unique<WorkerApp<SwitchCollective>>(host, task_, setup_, outcome_)} {}

void RestartingWorkerApp::on_start(Host& host) {
  has_started_ = true;
  origin_ = host.now() + task_.job.start;
  await_next_crash(host);
  worker_->on_start(host);
}

void RestartingWorkerApp::await_next_crash(Host& host) {
  std::erase_if(crashes_,
                [&](const Crash& each) { return has_crashed_ && origin_ + each.at < host.now(); });
  if (!crashes_.empty()) host.set_timer(down_timer, origin_ + crashes_.front().at);
}

void RestartingWorkerApp::crash(Host& host) {
  has_crashed_ = true;
  task_.earlier_steps = worker_->record().steps;
  worker_.reset();
  host.cancel_timer(give_up_timer);
  const auto back = crashes_.front().back;
  crashes_.erase(crashes_.begin());
  back ? host.set_timer(back_timer, origin_ + *back) : host.finish();
}

void RestartingWorkerApp::on_timer(Host& host, TimerId timer) {
  if (timer == down_timer) {
    crash(host);
  } else if (timer == back_timer) {
    setup_.worker.nonce = KeyedRng{setup_.worker.nonce}.next() | 1U;
    worker_ = std::make_unique<WorkerApp<SwitchCollective>>(host, task_, setup_, outcome_);
    worker_->resume(origin_);
    host.set_timer(give_up_timer, time_to_rejoin);
    await_next_crash(host);
  } else if (timer == give_up_timer) {
    if (!worker_->is_ready()) host.finish();
  } else if (worker_) {
    worker_->on_timer(host, timer);
  }
}

// A rank that came back too late to get the state counts as one that stayed down.
void RestartingWorkerApp::on_stop(Host& host) {
  if (!worker_) return;
  worker_->on_stop(host);
  if (has_crashed_ && worker_->record().values == 0) outcome_.failure.reset();
}

}  // namespace triode
