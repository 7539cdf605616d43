#include "triode/aggregation/worker/worker.hpp"

#include "triode/aggregation/worker/driver.hpp"

namespace triode {

class Worker::Driver : public WorkerDriver {
 public:
  using WorkerDriver::WorkerDriver;

  const JobInfo job = join().get();
};

Worker::Worker(const WorkerOptions& options) : driver_{std::make_unique<Driver>(options)} {}

Worker::Worker(Worker&& other) noexcept = default;
Worker& Worker::operator=(Worker&& other) noexcept = default;
Worker::~Worker() = default;

const JobInfo& Worker::job() const { return driver_->job; }

Reduction Worker::all_reduce(std::span<float> tensor) { return all_reduce_async(tensor).get(); }

Reduction Worker::all_reduce(std::span<std::int32_t> tensor) {
  return all_reduce_async(tensor).get();
}

PendingReduction Worker::all_reduce_async(std::span<float> tensor) {
  return PendingReduction{driver_->submit(Tensor{tensor}, CallMode::contribute)};
}

PendingReduction Worker::all_reduce_async(std::span<std::int32_t> tensor) {
  return PendingReduction{driver_->submit(Tensor{tensor}, CallMode::contribute)};
}

bool Worker::should_sit_out(std::size_t calls_in_step) {
  return driver_->should_sit_out(calls_in_step).get();
}

Reduction Worker::receive(std::span<float> tensor) {
  return driver_->submit(Tensor{tensor}, CallMode::listen).get();
}

Reduction Worker::receive(std::span<std::int32_t> tensor) {
  return driver_->submit(Tensor{tensor}, CallMode::listen).get();
}

std::uint32_t Worker::skip_ahead() { return driver_->skip_ahead().get(); }

}  // namespace triode
