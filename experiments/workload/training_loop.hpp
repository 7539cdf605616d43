// One rank of a stand-in for a training job. It waits in place of computing, all-reduces generated
// gradients, and checks every result. It does no I/O, but tells a driver what to do next: see
// train_live(), and WorkerApp.
#pragma once

#include <functional>

#include "triode/experiments/workload/generator.hpp"
#include "triode/experiments/workload/schedule.hpp"
#include "triode/experiments/workload/training_record.hpp"

namespace triode {

struct Workload {
  std::size_t tensor_length = 0;
  std::uint32_t steps = 0;
  Schedule schedule;
  // A barrier comes before and after each step, so that its time is the all-reduce's own.
  bool has_barriers = false;
};

class TrainingLoop : Pinned {
 public:
  struct Setup {
    Rank rank;
    std::size_t workers = 0;
    std::optional<ValueType> values;    // with none, tensors are only lengths
    Duration timeout{};                 // the job's
    std::function<Duration()> elapsed;  // since the first step was due
    // It is called after each step, which is then the record's last.
    std::function<void(const Reduction& reduction)> on_step;
  };

  struct AskToSitOut {};
  struct Sleep {
    Duration until;
  };
  struct AllReduce {
    std::variant<std::monostate, std::span<float>, std::span<std::int32_t>> values;
    bool contributes = true;
  };
  using Action = std::variant<AskToSitOut, Sleep, AllReduce>;

  TrainingLoop(const Workload& workload, Setup setup);

  // Call this once the last action is done, and has any answer. It gives nothing at the end.
  std::optional<Action> next() { return steps_.next(); }
  void answer(bool sits_out) { sits_out_ = sits_out; }
  void answer(Reduction reduction) { reduction_ = std::move(reduction); }

  [[nodiscard]] const TrainingRecord& record() const { return record_; }

 private:
  Generator<Action> run_steps();
  Generator<Action> barrier();
  // Calls `use` with the tensor's values, if it has any.
  template <class Use>
  void with_values(const Use& use);

  const Workload& workload_;
  Setup setup_;
  std::vector<float> floats_;
  std::vector<std::int32_t> integers_;
  RankSet expected_;  // at the next barrier
  bool sits_out_ = false;
  Reduction reduction_;
  TrainingRecord record_;
  Generator<Action> steps_ = run_steps();
};

}  // namespace triode
