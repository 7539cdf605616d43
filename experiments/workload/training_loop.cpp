#include "triode/experiments/workload/training_loop.hpp"

#include "triode/experiments/workload/generated_gradients.hpp"

namespace triode {

using namespace std::chrono_literals;

TrainingLoop::TrainingLoop(const Workload& workload, Setup setup)
    : workload_{workload},
      setup_{std::move(setup)},
      floats_(setup_.values == ValueType::float32 ? workload.length() : 0),
      integers_(setup_.values == ValueType::int32 ? workload.length() : 0),
      expected_{RankSet::first(setup_.workers)},
      record_{setup_.workers} {
  record_.steps = std::move(setup_.earlier_steps);
  for (std::size_t offset = 0; const Bucket& bucket : workload.buckets)
    offsets_.push_back(std::exchange(offset, offset + bucket.length));
}

template <class Use>
void TrainingLoop::with_values(std::size_t bucket, const Use& use) {
  const std::size_t length = workload_.buckets[bucket].length;
  const auto call = static_cast<std::uint32_t>((record_.steps.size() * offsets_.size()) + bucket);
  if (setup_.values == ValueType::float32)
    use(std::span{floats_}.subspan(offsets_[bucket], length), call);
  if (setup_.values == ValueType::int32)
    use(std::span{integers_}.subspan(offsets_[bucket], length), call);
}

Generator<TrainingLoop::Action> TrainingLoop::run_steps() {
  const std::size_t buckets = workload_.buckets.size();
  const auto generate = [&] {
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
      with_values(bucket,
                  [&](auto values, auto call) { generate_gradients(values, setup_.rank, call); });
    }
  };
  for (std::uint32_t number = 0; number < workload_.steps; ++number) {
    StepRecord step;
    Duration start = setup_.elapsed();
    Duration compute_start{};
    if (workload_.has_barriers) {
      generate();
      for (auto actions = barrier(); const auto action = actions.next();) co_yield *action;
      compute_start = start = setup_.elapsed();
    } else {
      co_yield AskToSitOut{buckets};
      step.sat_out = sits_out_;
      compute_start = setup_.elapsed();
      if (!step.sat_out) generate();
    }
    // A pause that falls in a step which this rank sits out does not happen.
    const StepWork work = step.sat_out ? StepWork{} : workload_.schedule.work(setup_.rank, number);
    for (auto actions = compute_and_start(work, compute_start, step);
         const auto action = actions.next();) {
      co_yield *action;
    }
    std::vector<Reduction> results;
    while (results.size() < buckets) {
      co_yield AwaitResult{};
      results.push_back(std::move(reduction_));
    }
    step.end = setup_.elapsed();
    step.time = step.end - start;
    if (workload_.has_barriers) {
      for (auto actions = barrier(); const auto action = actions.next();) co_yield *action;
    }
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
      const Reduction& result = results[bucket];
      with_values(bucket, [&]<class T>(std::span<T> sums, auto call) {
        record_.check_sums<T>(sums, result, call);
      });
      record_.add_result(step, result, workload_.buckets[bucket].length, setup_.rank);
      setup_.on_result(result);
    }
    record_.steps.push_back(step);
    setup_.on_step();
  }
}

Generator<TrainingLoop::Action> TrainingLoop::compute_and_start(const StepWork& work,
                                                                Duration start, StepRecord& step) {
  step.compute_end = start + work.total();
  step.pause = work.pause;
  // With one all-reduce at the end, it makes no difference when a rank stands still.
  const bool overlaps = workload_.buckets.front().ready < 1;
  step.pause_end = overlaps && work.stall == work.pause ? start + work.time_to_reach(work.stall_at)
                                                        : step.compute_end;
  Duration slept_until = Duration::min();
  for (std::size_t index = 0; const Bucket& bucket : workload_.buckets) {
    const Duration ready = start + work.time_to_reach(workload_.ready_in(work, bucket));
    if (!step.sat_out && std::exchange(slept_until, ready) != ready) co_yield Sleep{ready};
    StartAllReduce call{.length = bucket.length, .contributes = !step.sat_out};
    with_values(index++, [&](auto values, auto /*call*/) { call.values = values; });
    co_yield call;
  }
  if (!step.sat_out && slept_until < step.compute_end) co_yield Sleep{step.compute_end};
}

// Empty all-reduces, repeated until one includes everyone. All ranks see the same results, so all
// leave after the same round. So that a dead rank cannot stop a job whose policy would go on, they
// give up on it after a second or so, and until it returns.
Generator<TrainingLoop::Action> TrainingLoop::barrier() {
  const Duration interval = std::max<Duration>(setup_.timeout, 2ms);
  for (auto rounds_left = 1s / interval;; --rounds_left) {
    co_yield StartAllReduce{std::span<float>{}};
    co_yield AwaitResult{};
    const RankSet came = reduction_.blocks.front().contributors;
    if ((expected_ - came).empty() || rounds_left == 0) {
      expected_ = came;
      co_return;
    }
    if (came.contains(setup_.rank)) co_yield Sleep{setup_.elapsed() + interval};  // if not, hurry
  }
}

}  // namespace triode
