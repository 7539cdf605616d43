#include "triode/straggler/training_loop.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "triode/straggler/generated_gradients.hpp"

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
        values_kept_(worker.job().workers) {}

  TrainingRecord run() && {
    for (std::uint32_t step = 0; step < workload_.steps; ++step) {
      account_for(workload_.compute == Duration{} ? bare_step(step) : training_step(step), step);
    }
    const double all_values = static_cast<double>(tensor_.size()) * workload_.steps;
    for (const std::uint64_t kept : values_kept_) {
      record_.contributions.push_back(all_values == 0 ? 1 : static_cast<double>(kept) / all_values);
    }
    return std::move(record_);
  }

 private:
  Reduction bare_step(std::uint32_t step) {
    generate_gradients(std::span{tensor_}, rank_, step);
    meeting_.attend();
    const auto start = steady_clock::now();
    std::this_thread::sleep_for(pause_in(step));
    Reduction reduction = worker_.all_reduce(std::span{tensor_});
    record_.step_times.push_back(steady_clock::now() - start);
    meeting_.attend();
    return reduction;
  }

  // A pause that falls in a step which this rank sits out does not happen.
  Reduction training_step(std::uint32_t step) {
    generate_gradients(std::span{tensor_}, rank_, step);
    const auto start = steady_clock::now();
    const bool sits_out = worker_.should_sit_out();
    if (!sits_out) std::this_thread::sleep_for(workload_.compute + pause_in(step));
    Reduction reduction =
        sits_out ? worker_.receive(std::span{tensor_}) : worker_.all_reduce(std::span{tensor_});
    record_.step_times.push_back(steady_clock::now() - start);
    record_.steps_sat_out += sits_out ? 1 : 0;
    return reduction;
  }

  [[nodiscard]] Duration pause_in(std::uint32_t step) const {
    return step >= 1 && (step - 1) % workload_.pause_every == 0 ? workload_.pause : Duration{};
  }

  void account_for(const Reduction& reduction, std::uint32_t step) {
    const auto wrong = first_wrong_sum<Value>(tensor_, reduction, step);
    if (wrong && !record_.first_error) {
      record_.first_error = fmt::format(
          "in step {}, value {} is {}, which is not the sum over {}", step, *wrong, tensor_[*wrong],
          to_string(reduction.blocks[*wrong / reduction.block_size].contributors));
    }
    std::size_t values_left = tensor_.size();
    for (const BlockOutcome& block : reduction.blocks) {
      const std::size_t values = std::min(values_left, reduction.block_size);
      values_left -= values;
      block.contributors.for_each([&](Rank rank) { values_kept_.at(rank.value()) += values; });
      record_.degraded_blocks += block.contributors.size() < values_kept_.size() ? 1U : 0U;
      for (const std::uint64_t word : block.contributors.words()) {
        record_.digest = (record_.digest ^ word) * fnv_prime;
      }
    }
  }

  static constexpr std::uint64_t fnv_prime = 0x100'0000'01B3;

  Worker& worker_;
  Rank rank_;
  const Workload& workload_;
  Meeting meeting_;
  std::vector<Value> tensor_;
  std::vector<std::uint64_t> values_kept_;
  TrainingRecord record_;
};

}  // namespace

TrainingRecord run_training(Worker& worker, Rank rank, const Workload& workload) try {
  if (worker.job().values == ValueType::int32)
    return Trainer<std::int32_t>{worker, rank, workload}.run();
  return Trainer<float>{worker, rank, workload}.run();
} catch (const WorkerError& error) {
  if (error.cause() != WorkerError::Cause::length_mismatch) throw;
  throw WorkerError{
      error.cause(),
      fmt::format("{}. So give all ranks one size, and compute on all or on none", error.what())};
}

}  // namespace triode
