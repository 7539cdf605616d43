#include "triode/experiments/workload/training_loop.hpp"

#include "triode/experiments/workload/generated_gradients.hpp"

namespace triode {

using namespace std::chrono_literals;

TrainingLoop::TrainingLoop(const Workload& workload, Setup setup)
    : workload_{workload},
      setup_{std::move(setup)},
      floats_(setup_.values == ValueType::float32 ? workload.tensor_length : 0),
      integers_(setup_.values == ValueType::int32 ? workload.tensor_length : 0),
      expected_{RankSet::first(setup_.workers)},
      record_{setup_.workers} {}

template <class Use>
void TrainingLoop::with_values(const Use& use) {
  if (setup_.values == ValueType::float32) use(std::span{floats_});
  if (setup_.values == ValueType::int32) use(std::span{integers_});
}

Generator<TrainingLoop::Action> TrainingLoop::run_steps() {
  for (std::uint32_t number = 0; number < workload_.steps; ++number) {
    const StepWork work = workload_.schedule.work(setup_.rank, number);
    const auto generate = [&](auto values) { generate_gradients(values, setup_.rank, number); };
    StepRecord step;
    Duration start = setup_.elapsed();
    if (workload_.has_barriers) {
      with_values(generate);
      for (auto actions = barrier(); const auto action = actions.next();) co_yield *action;
      start = setup_.elapsed();
      co_yield Sleep{start + work.pause};
    } else {
      co_yield AskToSitOut{};
      step.sat_out = sits_out_;
      // A pause that falls in a step which this rank sits out does not happen.
      if (!step.sat_out) {
        step.pause = work.pause;
        step.pause_end = setup_.elapsed() + work.total();
        with_values(generate);
        co_yield Sleep{step.pause_end};
      }
    }
    AllReduce call{.contributes = !step.sat_out};
    with_values([&](auto values) { call.values = values; });
    co_yield call;
    step.end = setup_.elapsed();
    step.time = step.end - start;
    const Reduction result = std::move(reduction_);
    if (workload_.has_barriers) {
      for (auto actions = barrier(); const auto action = actions.next();) co_yield *action;
    }
    with_values([&]<class T>(std::span<T> sums) { record_.check_sums<T>(sums, result); });
    record_.add(step, result, workload_.tensor_length, setup_.rank);
    setup_.on_step(result);
  }
}

// Empty all-reduces, repeated until one includes everyone. All ranks see the same results, so all
// leave after the same round. So that a dead rank cannot stop a job whose policy would go on, they
// give up on it after a second or so, and until it returns.
Generator<TrainingLoop::Action> TrainingLoop::barrier() {
  const Duration interval = std::max<Duration>(setup_.timeout, 2ms);
  for (auto rounds_left = 1s / interval;; --rounds_left) {
    co_yield AllReduce{std::span<float>{}};
    const RankSet came = reduction_.blocks.front().contributors;
    if ((expected_ - came).empty() || rounds_left == 0) {
      expected_ = came;
      co_return;
    }
    if (came.contains(setup_.rank)) co_yield Sleep{setup_.elapsed() + interval};  // if not, hurry
  }
}

}  // namespace triode
