#include "triode/experiments/workload/live_training.hpp"

#include <fmt/format.h>

#include <deque>
#include <thread>

namespace triode {
namespace {

void draw_ticket(Worker& worker, const TrainingLoop::DrawTicket& draw, TrainingLoop& loop) {
  const auto* floats = std::get_if<std::span<float>>(&draw.gradient);
  const auto ticket = floats != nullptr
                          ? worker.draw(*floats)
                          : worker.draw(std::get<std::span<std::int32_t>>(draw.gradient));
  ticket ? loop.answer(*ticket) : loop.answer(worker.last_reduction());
}

}  // namespace

TrainingRecord train_live(Worker& worker, Rank rank, const Workload& workload,
                          const std::function<void(std::size_t step)>& on_left_out) try {
  using std::chrono::steady_clock;
  steady_clock::time_point origin;
  TrainingLoop loop{workload,
                    {.rank = rank,
                     .workers = worker.job().workers,
                     .values = worker.job().values,
                     .timeout = worker.job().timeout,
                     .elapsed = [&] { return steady_clock::now() - origin; },
                     .on_step =
                         [&] {
                           const std::vector<StepRecord>& steps = loop.record().steps;
                           if (steps.back().is_left_out) on_left_out(steps.size() - 1);
                         },
                     .micro_batches = worker.job().micro_batches}};
  worker.set_state({.save = [&] { return loop.record().saved_state(); },
                    .load = [&](Bytes state) { loop.load_state(state); },
                    .starts_from_rank_0 = false});
  // After the loop, whose values they use.
  std::deque<std::variant<PendingReduction, Reduction>> calls;
  const auto start = [&](auto values, bool contributes) {
    if (contributes) {
      calls.emplace_back(worker.all_reduce_async(values));
    } else {
      calls.emplace_back(worker.receive(values));
    }
  };
  origin = steady_clock::now();
  while (const auto action = loop.next()) {
    if (const auto* sleep = std::get_if<TrainingLoop::Sleep>(&*action)) {
      std::this_thread::sleep_until(origin + sleep->until);
    } else if (const auto* call = std::get_if<TrainingLoop::StartAllReduce>(&*action)) {
      if (const auto* floats = std::get_if<std::span<float>>(&call->values)) {
        start(*floats, call->contributes);
      } else {
        start(std::get<std::span<std::int32_t>>(call->values), call->contributes);
      }
    } else if (const auto* draw = std::get_if<TrainingLoop::DrawTicket>(&*action)) {
      draw_ticket(worker, *draw, loop);
    } else if (const auto* question = std::get_if<TrainingLoop::AskToSitOut>(&*action)) {
      loop.answer(worker.should_sit_out(question->calls));
    } else {
      auto* pending = std::get_if<PendingReduction>(&calls.front());
      loop.answer(pending != nullptr ? pending->get() : std::get<Reduction>(calls.front()));
      calls.pop_front();
    }
  }
  worker.set_state({});
  return loop.record();
} catch (const WorkerError& error) {
  if (error.cause() != WorkerError::Cause::length_mismatch) throw;
  throw WorkerError{
      error.cause(),
      fmt::format("{}. So give all ranks one size, and compute on all or on none", error.what())};
}

}  // namespace triode
