// One rank of a stand-in for a training job. It waits in place of computing, all-reduces generated
// gradients, and checks every result. It does no I/O, but tells a driver what to do next: see
// train_live(), and WorkerApp.
#pragma once

#include <functional>

#include "triode/experiments/workload/generator.hpp"
#include "triode/experiments/workload/training_record.hpp"
#include "triode/experiments/workload/workload.hpp"

namespace triode {

class TrainingLoop : Pinned {
 public:
  struct Setup {
    Rank rank;
    std::size_t workers = 0;
    std::optional<ValueType> values;    // with none, tensors are only lengths
    Duration timeout{};                 // the job's
    std::function<Duration()> elapsed;  // since the first step was due
    // It is called with each all-reduce's result, once the record's digest covers that.
    std::function<void(const Reduction& reduction)> on_result = [](const Reduction&) {};
    // It is called after each step, which is then the record's last.
    std::function<void()> on_step = [] {};
    std::size_t micro_batches = 0;  // of each rank, if the job shares work
    // It is called whenever the gradient has changed, with the numbers of the tickets in it.
    std::function<void(const std::vector<std::size_t>& tickets)> on_tickets = [](const auto&) {};
    std::vector<StepRecord> earlier_steps;  // from before a crash
  };

  using Values = std::variant<std::monostate, std::span<float>, std::span<std::int32_t>>;

  struct AskToSitOut {
    std::size_t calls;  // of the step
  };
  struct Sleep {
    Duration until;
  };
  // The loop goes on at once, and leaves the values alone until it has the result.
  struct StartAllReduce {
    Values values;
    std::size_t length = 0;
    bool contributes = true;
  };
  // For the oldest all-reduce that has not been answered.
  struct AwaitResult {};
  // Its answer is a Ticket, or the step's Reduction. The driver saves and loads the state
  // meanwhile.
  struct DrawTicket {
    Values gradient;
    std::size_t length = 0;
  };
  using Action = std::variant<AskToSitOut, Sleep, StartAllReduce, AwaitResult, DrawTicket>;

  TrainingLoop(const Workload& workload, Setup setup);

  // Call this once the last action is done, and has any answer. It gives nothing at the end.
  std::optional<Action> next() { return steps_.next(); }
  void answer(bool sits_out) { sits_out_ = sits_out; }
  void answer(Reduction reduction) { reduction_ = std::move(reduction); }
  void answer(const Ticket& ticket) { ticket_ = ticket; }
  void load_state(Bytes state) { record_.load_state(state, setup_.elapsed()); }

  [[nodiscard]] const TrainingRecord& record() const { return record_; }

 private:
  Generator<Action> run_steps();
  // These three are in shared_steps.cpp.
  Generator<Action> run_shared_steps();
  Generator<Action> work_on_tickets(StepRecord& step, Duration& stall_left);
  Values whole_gradient();
  Generator<Action> barrier();
  Generator<Action> compute_and_start(const StepWork& work, Duration start, StepRecord& step);
  // Calls `use` with the bucket's values, if it has any, and its all-reduce's number.
  template <class Use>
  void with_values(std::size_t bucket, const Use& use);

  const Workload& workload_;
  Setup setup_;
  std::vector<std::size_t> offsets_;  // of each bucket
  std::vector<float> floats_;
  std::vector<std::int32_t> integers_;
  RankSet expected_;  // at the next barrier
  bool sits_out_ = false;
  std::optional<Ticket> ticket_;
  Reduction reduction_;
  TrainingRecord record_;
  Generator<Action> steps_ = setup_.micro_batches != 0 ? run_shared_steps() : run_steps();
};

}  // namespace triode
