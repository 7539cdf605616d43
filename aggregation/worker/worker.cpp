#include "triode/aggregation/worker/worker.hpp"

#include "triode/aggregation/worker/driver.hpp"

namespace triode {

class Worker::Driver : public WorkerDriver {
 public:
  using WorkerDriver::WorkerDriver;

  std::optional<Ticket> next_ticket(Tensor gradient) {
    if (failed_load) std::rethrow_exception(failed_load);
    for (;;) {
      Turn turn = draw(gradient, state.load && state.starts_from_rank_0,
                       owes_state ? std::optional{saved_state()} : std::nullopt)
                      .get();
      owes_state = turn.kind == Turn::Kind::save_state;
      step = turn.ticket.step;
      if (turn.kind == Turn::Kind::compute) return turn.ticket;
      if (turn.kind == Turn::Kind::load_state) load(turn.state);
      if (turn.kind != Turn::Kind::apply) continue;
      ++step;
      last_reduction = std::move(turn.reduction);
      return std::nullopt;
    }
  }

  [[nodiscard]] std::vector<std::uint8_t> saved_state() const {
    return state.save ? state.save() : std::vector<std::uint8_t>{};
  }

  // A rank with stale parameters must never compute again.
  void load(Bytes saved) try {
    if (!state.load) {
      throw WorkerError{WorkerError::Cause::too_much_lag,
                        "this rank has restarted or fallen too far behind, so it needs the others' "
                        "training state; call set_state() on every rank"};
    }
    state.load(saved);
  } catch (...) {
    failed_load = std::current_exception();
    throw;
  }

  const JobInfo job = join().get();
  TrainingState state;
  std::exception_ptr failed_load;
  bool owes_state = false;
  std::uint64_t step = 0;
  Reduction last_reduction;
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

std::optional<Ticket> Worker::draw(std::span<float> gradient) {
  return driver_->next_ticket(Tensor{gradient});
}

std::optional<Ticket> Worker::draw(std::span<std::int32_t> gradient) {
  return driver_->next_ticket(Tensor{gradient});
}

void Worker::set_state(TrainingState state) { driver_->state = std::move(state); }

std::uint64_t Worker::step() const { return driver_->step; }

const Reduction& Worker::last_reduction() const { return driver_->last_reduction; }

}  // namespace triode
