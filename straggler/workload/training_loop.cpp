#include "triode/straggler/workload/training_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "triode/straggler/workload/generated_gradients.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

// A barrier made of empty all-reduces, repeated until one includes everyone. All ranks see the
// same results, so all leave after the same round. So that a dead rank cannot stop a job whose
// policy would go on, they give up on it after a second or so, and until it returns.
class Meeting {
 public:
  Meeting(Worker& worker, Rank rank)
      : worker_{worker}, rank_{rank}, expected_{RankSet::first(worker.job().workers)} {}

  void attend() {
    const Duration interval = std::max<Duration>(worker_.job().timeout, 2ms);
    for (auto rounds_left = patience / interval;; --rounds_left) {
      const RankSet came = worker_.all_reduce(std::span<float>{}).blocks.front().contributors;
      if ((expected_ - came).empty() || rounds_left == 0) {
        expected_ = came;
        return;
      }
      if (came.contains(rank_))
        std::this_thread::sleep_for(interval);  // whoever is behind hurries on
    }
  }

 private:
  static constexpr Duration patience = 1s;

  Worker& worker_;
  Rank rank_;
  RankSet expected_;
};

template <class Value>
class Trainer {
 public:
  Trainer(Worker& worker, Rank rank, const Workload& workload)
      : worker_{worker},
        rank_{rank},
        workload_{workload},
        meeting_{worker, rank},
        tensor_(workload.tensor_length),
        record_{worker.job().workers} {}

  TrainingRecord run(const OnLeftOut& on_left_out) && {
    for (std::uint32_t number = 0; number < workload_.steps; ++number) {
      StepRecord step;
      const Reduction reduction =
          workload_.meets ? bare_step(number, step) : training_step(number, step);
      record_.check_sums<Value>(tensor_, reduction);
      record_.add(step, reduction, tensor_.size(), rank_);
      if (record_.steps.back().is_left_out) on_left_out(number);
    }
    return std::move(record_);
  }

 private:
  Reduction bare_step(std::uint32_t number, StepRecord& step) {
    generate_gradients(std::span{tensor_}, rank_, number);
    meeting_.attend();
    const Duration start = elapsed();
    std::this_thread::sleep_for(workload_.schedule.work(rank_, number).pause);
    Reduction reduction = worker_.all_reduce(std::span{tensor_});
    step.end = elapsed();
    step.time = step.end - start;
    meeting_.attend();
    return reduction;
  }

  // A pause that falls in a step which this rank sits out does not happen.
  Reduction training_step(std::uint32_t number, StepRecord& step) {
    const Duration start = elapsed();
    step.sat_out = worker_.should_sit_out();
    if (!step.sat_out) {
      const StepWork work = workload_.schedule.work(rank_, number);
      step.pause = work.pause;
      step.pause_end = elapsed() + work.total();
      generate_gradients(std::span{tensor_}, rank_, number);
      std::this_thread::sleep_until(origin_ + step.pause_end);
    }
    Reduction reduction =
        step.sat_out ? worker_.receive(std::span{tensor_}) : worker_.all_reduce(std::span{tensor_});
    step.end = elapsed();
    step.time = step.end - start;
    return reduction;
  }

  [[nodiscard]] Duration elapsed() const { return steady_clock::now() - origin_; }

  Worker& worker_;
  Rank rank_;
  const Workload& workload_;
  Meeting meeting_;
  std::vector<Value> tensor_;
  TrainingRecord record_;
  steady_clock::time_point origin_ = steady_clock::now();
};

}  // namespace

TrainingRecord run_training(Worker& worker, Rank rank, const Workload& workload,
                            const OnLeftOut& on_left_out) try {
  if (worker.job().values == ValueType::int32)
    return Trainer<std::int32_t>{worker, rank, workload}.run(on_left_out);
  return Trainer<float>{worker, rank, workload}.run(on_left_out);
} catch (const WorkerError& error) {
  if (error.cause() != WorkerError::Cause::length_mismatch) throw;
  throw WorkerError{
      error.cause(),
      fmt::format("{}. So give all ranks one size, and compute on all or on none", error.what())};
}

}  // namespace triode
