// Public header. What an all-reduce gives back, and how it fails.
#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "triode/aggregation/wire/rank_set.hpp"

namespace triode {

struct BlockOutcome {
  // The block's values are the sum of exactly these workers'.
  RankSet contributors;
  // A timer thread closed the block.
  bool aged = false;
  // In an int32 job: some value was out of range or not a number, so the block's sums are wrong.
  // In a tensor of floats they are all NaN.
  bool overflow = false;
};

// Every worker of a job gets the same values and the same Reduction.
struct Reduction {
  // Counts the job's all-reduce calls, from 0.
  std::uint32_t generation = 0;
  // Value i of the tensor lies in block i / block_size.
  std::size_t block_size = 0;
  std::vector<BlockOutcome> blocks;
  // The number of workers in the job.
  std::size_t workers = 0;
  // Under `share`, the micro-batches of all ranks, each of which is in every block. Otherwise zero.
  std::size_t micro_batches = 0;

  // Whether no block lacks a gradient, as under `wait` and `share`.
  [[nodiscard]] bool complete() const;
  [[nodiscard]] bool overflowed() const;
  // Turns this call's sums into means, dividing each block by its own number of contributors, or
  // under `share` by the number of micro-batches.
  void average(std::span<float> sums) const;
};

// An all-reduce in flight. Destroying it waits for the call to end, as the worker's thread uses
// the tensor until then.
class [[nodiscard]] PendingReduction {
 public:
  PendingReduction() = default;
  PendingReduction(const PendingReduction&) = delete;
  PendingReduction(PendingReduction&& other) noexcept = default;
  PendingReduction& operator=(const PendingReduction&) = delete;
  PendingReduction& operator=(PendingReduction&& other) noexcept;
  ~PendingReduction();

  // Whether get() would return, or throw, at once.
  [[nodiscard]] bool is_ready() const;
  void wait() const;
  // Waits, and returns the result or throws the WorkerError. Call it once.
  Reduction get();

 private:
  friend class Worker;
  explicit PendingReduction(std::future<Reduction> result) : result_{std::move(result)} {}

  std::future<Reduction> result_;
};

class WorkerError : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    no_switch,
    switch_restarted,
    run_replaced,  // other workers have joined as the same job
    refused,  // the switch has no such job or rank, or cannot reach this worker with its blocks
    missing_ranks,
    rank_clash,
    length_mismatch,
    too_much_lag,
    too_slow,      // the call was still moving at its deadline
    host_failure,  // this machine lacks sockets, memory or the like
    closed,        // the worker was destroyed first
  };

  WorkerError(Cause cause, const std::string& message)
      : std::runtime_error{message}, cause_{cause} {}

  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

}  // namespace triode
