// One rank of a scenario's job, as an app. It drives a TrainingLoop, and a SwitchCollective or a
// HostCollective.
#pragma once

#include "triode/aggregation/worker/ticket_client.hpp"
#include "triode/experiments/apps/contributor_check.hpp"
#include "triode/experiments/apps/ticket_check.hpp"
#include "triode/experiments/scenario/outcome.hpp"

namespace triode {

// What a job's ranks share in a simulation, where one process has them all.
struct SimulatedJob : Pinned {
  explicit SimulatedJob(const ScenarioJob& job)
      : check{job}, tickets{job.workers(), job.config.job.micro_batches} {}

  [[nodiscard]] std::optional<std::string> violation() const {
    return check.violation() ? check.violation() : tickets.violation();
  }

  ContributorCheck check;
  TicketCheck tickets;  // in place of `check`, if the job shares work
  std::vector<Host*> hosts;
  std::size_t lost = 0;  // ranks that crashed too early to contribute to the last step
};

struct WorkerTask {
  [[nodiscard]] bool has_values() const {
    return simulated == nullptr || job.payload == PayloadKind::values;
  }

  const ScenarioJob& job;
  Rank rank;
  std::shared_ptr<SimulatedJob> simulated;  // null in the lab
  std::vector<StepRecord> earlier_steps;    // of a rank that has been started again
};

template <class AllReduce>
class WorkerApp final : public App {
 public:
  WorkerApp(Host& host, WorkerTask task, const AllReduce::Setup& setup, RankOutcome& outcome)
      : host_{host}, task_{std::move(task)}, outcome_{outcome}, all_reduce_{host, setup} {
    if (task_.simulated) task_.simulated->hosts.push_back(&host);
    host.set_timer(poll_timer, Duration{});
  }

  // For a rank that has been started again, in place of on_start().
  void resume(Time origin) {
    origin_ = origin;
    is_resuming_ = true;
  }
  [[nodiscard]] const TrainingRecord& record() const { return loop_.record(); }

  [[nodiscard]] bool is_ready() const override { return all_reduce_.is_ready(); }

  void on_start(Host& host) override {
    wakes_at_ = origin_ = host.now() + job_.start;
    if (const auto after = job_.workload.schedule.crash_of(task_.rank);
        after && !job_.shares_work())
      host.set_timer(crash_timer, origin_ + *after);
    pump(host.now());
  }

  void on_datagram(Host& host, const ReceivedDatagram& datagram) override {
    const Time now = host.now();
    all_reduce_.receive(datagram, now);
    pump(now);
  }

  void on_timer(Host& host, TimerId timer) override {
    if (timer == crash_timer) {
      crash();
      return;
    }
    timer_due_ = Time::max();
    pump(host.now());
  }

  void on_stop(Host& /*host*/) override {
    if constexpr (requires { all_reduce_.congestion_window(); }) {
      if (!task_.simulated) outcome_.window = all_reduce_.window();
      outcome_.resends = all_reduce_.resends();
      if (!all_reduce_.result_bytes().bins().empty()) {
        outcome_.result_bytes = SeriesRecord::of(all_reduce_.result_bytes());
        outcome_.congestion_window = SeriesRecord::of(all_reduce_.congestion_window());
      }
    }
    if (all_reduce_.has_failed()) {
      outcome_.failure = all_reduce_.failure();
    } else if (is_done_) {
      outcome_.record = loop_.record();
    } else if (!has_crashed_) {
      outcome_.failure = "it was stopped, as another rank could not go on or the run was over";
    }
  }

  [[nodiscard]] std::optional<double> progress() const override {
    return static_cast<double>(steps_done()) / job_.workload.steps;
  }

 private:
  static constexpr TimerId poll_timer{0};
  static constexpr TimerId crash_timer{1};
  static constexpr bool draws_tickets = requires(AllReduce collective) { collective.take_turn(); };

  [[nodiscard]] std::size_t steps_done() const { return loop_.record().steps.size(); }

  TrainingLoop::Setup loop_setup() {
    TrainingLoop::Setup setup{.rank = task_.rank, .workers = job_.workers(), .elapsed = [this] {
                                return host_.now() - origin_;
                              }};
    if (task_.has_values()) setup.values = job_.config.job.values;
    setup.micro_batches = job_.config.job.micro_batches;
    setup.earlier_steps = std::move(task_.earlier_steps);
    if (task_.simulated && job_.shares_work()) {
      setup.on_tickets = [this](const std::vector<std::size_t>& tickets) {
        task_.simulated->tickets.on_tickets(task_.rank, tickets);
      };
    } else if (task_.simulated && job_.collective == Collective::in_switch) {
      setup.on_result = [this](const Reduction& reduction) {
        task_.simulated->check.on_finished(task_.rank, reduction, loop_.record().digest);
      };
    }
    return setup;
  }

  // If the rest are now short of a quorum, a simulation stops them at once. Waiting for their
  // deadlines would mean simulating half a minute of all other traffic.
  void crash() {
    has_crashed_ = true;
    host_.finish();
    if (!task_.simulated || steps_done() + 1 >= job_.workload.steps) return;
    if (job_.workers() - ++task_.simulated->lost < job_.min_contributors())
      std::ranges::for_each(task_.simulated->hosts, &Host::finish);
  }

  // The time is read afresh in each round, as generating or checking a large tensor takes a while.
  void pump(Time now) {
    for (;; now = host_.now()) {
      if (!is_done_ || !all_reduce_.may_leave()) all_reduce_.poll(now);
      if (all_reduce_.has_failed() || (is_done_ && all_reduce_.may_leave())) {
        host_.finish();
        return;
      }
      if (!advance(now)) break;
    }
    // A timer that goes off early does no harm, and most packets only put the next one off.
    const Time due = std::min(all_reduce_.next_poll(), wakes_at_);
    if (due < timer_due_) host_.set_timer(poll_timer, timer_due_ = due);
  }

  // Returns whether the training loop did anything.
  bool advance(Time now) {
    if (now >= wakes_at_ || (is_resuming_ && is_ready())) {
      wakes_at_ = Time::max();
      is_resuming_ = false;
    } else if (draw_) {
      if (!take_turn(*draw_, now)) return false;
      if (draw_) return true;
    } else if (awaits_result_) {
      auto reduction = all_reduce_.take_finished();
      if (!reduction) return false;
      loop_.answer(std::move(*reduction));
      awaits_result_ = false;
    } else if (const auto sits_out = all_reduce_.take_whether_to_sit_out()) {
      loop_.answer(*sits_out);
    } else {
      return false;
    }
    take_next_action();
    return true;
  }

  // Returns whether the draw had an answer. It stays open through a transfer of the state.
  bool take_turn(TrainingLoop::DrawTicket draw, Time now) {
    if constexpr (draws_tickets) {
      auto turn = all_reduce_.take_turn();
      if (!turn) return false;
      if (turn->kind == Turn::Kind::compute || turn->kind == Turn::Kind::apply) {
        // If all ranks were down at once, the root has begun a new run, and ours is lost.
        if (turn->ticket.step != steps_done()) {
          host_.finish();
          return false;
        }
        turn->kind == Turn::Kind::compute ? loop_.answer(turn->ticket)
                                          : loop_.answer(std::move(turn->reduction));
        draw_.reset();
        return true;
      }
      turn->kind == Turn::Kind::save_state ? all_reduce_.give_state(record().saved_state())
                                           : loop_.load_state(turn->state);
      all_reduce_.draw(draw, now);
    }
    return true;
  }

  void take_next_action() {
    const auto action = loop_.next();
    if (!action) {
      is_done_ = true;
    } else if (const auto* sleep = std::get_if<TrainingLoop::Sleep>(&*action)) {
      wakes_at_ = origin_ + sleep->until;
    } else if (const auto* call = std::get_if<TrainingLoop::StartAllReduce>(&*action)) {
      all_reduce_.start(*call, wakes_at_ = host_.now());
    } else if (const auto* question = std::get_if<TrainingLoop::AskToSitOut>(&*action)) {
      all_reduce_.ask_whether_to_sit_out(question->calls, host_.now());
    } else if (const auto* draw = std::get_if<TrainingLoop::DrawTicket>(&*action)) {
      if constexpr (draws_tickets) all_reduce_.draw(draw_.emplace(*draw), host_.now());
    } else {
      awaits_result_ = true;
    }
  }

  Host& host_;
  WorkerTask task_;
  const ScenarioJob& job_ = task_.job;
  RankOutcome& outcome_;
  TrainingLoop loop_{job_.workload, loop_setup()};
  AllReduce all_reduce_;                          // after the loop, whose values it uses
  std::optional<TrainingLoop::DrawTicket> draw_;  // that awaits its answer
  bool awaits_result_ = false;
  bool is_resuming_ = false;
  bool is_done_ = false;
  bool has_crashed_ = false;
  Time origin_;
  Time wakes_at_ = Time::max();
  Time timer_due_ = Time::max();
};

}  // namespace triode
