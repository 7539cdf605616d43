// Public header. All-reduce through a Triode switch; docs/training/worker.md shows its use.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "triode/aggregation/worker/reduction.hpp"
#include "triode/aggregation/worker/ticket.hpp"
#include "triode/emu_core/memory/value_type.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

struct WorkerOptions {
  std::string root;  // the switch's IPv4 address
  unsigned job = 1;
  unsigned rank = 0;
  std::uint16_t udp_port = 12'000;
  // How long joining, and each call, may take.
  Duration deadline = std::chrono::seconds{30};
  // How much to keep of results that come before their calls. The rest is asked for again.
  ByteSize early_results = mebibytes(1024);
  // If not zero, a job of any other size refuses this worker at once.
  unsigned workers = 0;
};

// What the worker learned when it joined.
struct JobInfo {
  std::size_t workers = 0;
  std::size_t block = 0;   // values in a packet
  std::size_t window = 0;  // packets in flight
  ValueType values = ValueType::float32;
  Duration timeout{};             // how long a block waits for a straggler; zero means for ever
  std::size_t micro_batches = 0;  // of each rank in a step; zero unless the policy is `share`
};

// One rank of a job. A thread of its own sends and receives, also while the caller computes.
//
// Every rank must make the same calls in the same order, with tensors of the same lengths. A call
// that cannot finish throws a WorkerError by its deadline, and so does every later one; its tensor
// is then part values, part sums. Misuse is a std::logic_error.
class Worker {
 public:
  // Joins the job: returns once every rank has.
  explicit Worker(const WorkerOptions& options);
  Worker(const Worker&) = delete;
  Worker(Worker&& other) noexcept;
  Worker& operator=(const Worker&) = delete;
  Worker& operator=(Worker&& other) noexcept;
  ~Worker();

  [[nodiscard]] const JobInfo& job() const;

  // Replaces each value by its sum over its block's contributors. In an int32 job, floats travel
  // multiplied by the job's scale. A float32 job takes no integers. All ranks pass the same type.
  Reduction all_reduce(std::span<float> tensor);
  Reduction all_reduce(std::span<std::int32_t> tensor);

  // The same, with any number of calls in flight. Leave the tensor alone until the call has ended.
  PendingReduction all_reduce_async(std::span<float> tensor);
  PendingReduction all_reduce_async(std::span<std::int32_t> tensor);

  // Ask between steps. If true, the next step has finished without this worker: do not compute
  // it, but receive() in place of each of its calls. A worker that is late waits here for that
  // step: for one normal step and three time-outs, and then only while results keep coming.
  bool should_sit_out(std::size_t calls_in_step = 1);

  // Takes the next call's result, and adds nothing to it.
  Reduction receive(std::span<float> tensor);
  Reduction receive(std::span<std::int32_t> tensor);

  // After the failure `too_much_lag`: gives up the calls that were missed, and returns the
  // generation of the next. The caller must restore its model to that point by other means.
  std::uint32_t skip_ahead();

  // Under the policy `share`, a step is a loop over draws, and there are no other calls:
  //
  //   while (const auto ticket = worker.draw(gradient)) add_gradient_of(*ticket, gradient);
  //
  // The worker clears the gradient whenever it must. Once there is no ticket, the gradient is the
  // sum over all micro-batches of the step, whoever computed them. The deadline runs from the last
  // time that any rank got further.
  std::optional<Ticket> draw(std::span<float> gradient);
  std::optional<Ticket> draw(std::span<std::int32_t> gradient);
  // Call this before the first draw, on every rank, so that ranks can restart.
  void set_state(TrainingState state);
  // The job's steps that this rank's model holds. It jumps when a draw loads the state.
  [[nodiscard]] std::uint64_t step() const;
  // Of the latest step.
  [[nodiscard]] const Reduction& last_reduction() const;

 private:
  class Driver;
  std::unique_ptr<Driver> driver_;
};

}  // namespace triode
