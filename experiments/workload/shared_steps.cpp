// The training loop under the policy `share`. A step is one all-reduce of all buckets, since a rank
// learns only from the seal that its gradient is final.

#include <algorithm>

#include "triode/experiments/workload/generated_gradients.hpp"
#include "triode/experiments/workload/training_loop.hpp"

namespace triode {

TrainingLoop::Values TrainingLoop::whole_gradient() {
  if (setup_.values == ValueType::float32) return std::span{floats_};
  if (setup_.values == ValueType::int32) return std::span{integers_};
  return {};
}

Generator<TrainingLoop::Action> TrainingLoop::run_shared_steps() {
  while (record_.steps.size() < workload_.steps) {
    StepRecord step{.sat_out = true};
    const Duration start = setup_.elapsed();
    Duration stall_left{};
    for (auto actions = work_on_tickets(step, stall_left); const auto action = actions.next();)
      co_yield *action;
    step.end = setup_.elapsed();
    const bool has_just_loaded = !record_.steps.empty() && record_.steps.back().was_down;
    step.time = step.end - (has_just_loaded ? record_.steps.back().end : start);

    const auto number = static_cast<std::uint32_t>(record_.steps.size());
    record_.check_sums<float>(floats_, reduction_, number);
    record_.check_sums<std::int32_t>(integers_, reduction_, number);
    record_.add_result(step, reduction_, workload_.length(), setup_.rank);
    // A rank that had too few tickets to reach its pause takes it now, so no policy is spared one.
    if (stall_left > Duration{}) step.pause_end = step.end + stall_left;
    record_.steps.push_back(step);
    setup_.on_step();
    if (stall_left > Duration{} && record_.steps.size() < workload_.steps)
      co_yield Sleep{step.pause_end};
  }
}

Generator<TrainingLoop::Action> TrainingLoop::work_on_tickets(StepRecord& step,
                                                              Duration& stall_left) {
  Schedule schedule = workload_.schedule;
  schedule.micro_batches = setup_.micro_batches;
  const auto work_in = [&](std::uint64_t number) {
    return schedule.work(setup_.rank, static_cast<std::uint32_t>(number));
  };
  const auto share_of = [](double share, Duration time) {
    return std::chrono::round<Duration>(share * time);
  };
  if (workload_.update > 0) {
    const StepWork work = work_in(record_.steps.size());
    co_yield Sleep{setup_.elapsed() + share_of(workload_.update, work.total() - work.stall)};
  }
  std::vector<std::size_t> held;
  for (std::size_t computed = 0;; ++computed) {
    ticket_.reset();
    co_yield DrawTicket{whole_gradient(), workload_.length()};
    if (!ticket_) break;
    const Ticket ticket = *ticket_;
    const Duration start = setup_.elapsed();
    const StepWork work = work_in(ticket.step);
    if (std::exchange(step.sat_out, false)) stall_left = step.pause = work.stall;
    if (ticket.starts_afresh) step.was_revoked |= !std::exchange(held, {}).empty();

    const std::size_t number = (ticket.owner.value() * setup_.micro_batches) + ticket.index;
    add_ticket_gradient<float>(floats_, number, static_cast<std::uint32_t>(ticket.step));
    add_ticket_gradient<std::int32_t>(integers_, number, static_cast<std::uint32_t>(ticket.step));
    held.push_back(number);
    setup_.on_tickets(held);

    step.compute_end =
        start + share_of(1 - workload_.update, schedule.time_of(ticket, setup_.rank, work));
    if (stall_left > Duration{} && static_cast<double>(computed + 1) >=
                                       work.stall_at * static_cast<double>(setup_.micro_batches))
      step.pause_end = step.compute_end += std::exchange(stall_left, {});
    if (ticket.owner != setup_.rank) step.took.push_back({ticket.owner, start, step.compute_end});
    co_yield Sleep{step.compute_end};
  }
  const auto lacks_us = [&](const BlockOutcome& block) {
    return !block.contributors.contains(setup_.rank);
  };
  step.was_revoked |= !held.empty() && std::ranges::any_of(reduction_.blocks, lacks_us);
}

}  // namespace triode
