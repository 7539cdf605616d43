// How long each worker computes in each step, and who straggles.
//
// Every draw is keyed by the seed, the job and the step, and by nothing that happens in the run. So
// each policy meets the same pauses, and a higher probability only adds to them.
#pragma once

#include <variant>

#include "triode/aggregation/wire/message.hpp"
#include "triode/aggregation/worker/ticket.hpp"
#include "triode/experiments/workload/step_trace.hpp"

namespace triode {

// At each of some points in a step, with some probability, one worker at random pauses.
struct SlowWorker {
  double probability = 0;
  std::size_t points = 3;
  Duration shortest{};
  Duration longest{};
};

struct SlowRank {
  Rank rank;
  double factor = 1;  // of its compute time
};

// One rank pauses in step 1, and then once in `every` steps.
struct PeriodicPause {
  Rank rank;
  Duration pause{};
  std::uint32_t every = 1;
};

// Each compute time is multiplied by a draw from a Pareto distribution whose least value is 1.
struct HeavyTail {
  double shape = 3;
  double max = 20;
};

struct Crash {
  Rank rank;
  Duration at{};                 // after the start
  std::optional<Duration> back;  // when it is started again, after the start too
};

using Straggling = std::variant<SlowWorker, SlowRank, PeriodicPause, HeavyTail, Crash>;

struct StepWork {
  [[nodiscard]] Duration total() const { return compute + pause; }
  // How long after the step's start that share of its compute is done. A stall puts off what comes
  // after it, and any other slowness stretches all of it alike.
  [[nodiscard]] Duration time_to_reach(double share) const;

  Duration compute{};
  Duration pause{};  // all that the step takes beyond its compute
  Duration stall{};  // the part of that in which the rank stands still
  double stall_at = 1;
  double stretch = 1;           // by which the patterns slow all of its compute
  double last_micro_batch = 1;  // its share of the compute
};

struct Schedule {
  [[nodiscard]] StepWork work(Rank rank, std::uint32_t step) const;
  [[nodiscard]] std::optional<Duration> crash_of(Rank rank) const;
  // In the order of their times.
  [[nodiscard]] std::vector<Crash> crashes_of(Rank rank) const;
  // The time that `rank` takes for anyone's micro-batch, without its stall. `own` is its work().
  [[nodiscard]] Duration time_of(const Ticket& ticket, Rank rank, const StepWork& own) const;
  // An upper bound on any step's compute time and pause.
  [[nodiscard]] Duration longest_work() const;

  std::uint64_t seed = 1;
  JobId job;
  std::size_t workers = 1;
  Duration compute{};
  std::size_t micro_batches = 1;
  Duration jitter{};  // compute times are uniform within this much either way
  // If set, it replaces `compute` and `jitter`. Time well over its median counts as a pause.
  std::shared_ptr<const StepTrace> trace;
  bool trace_follows_data = true;  // or else a slow micro-batch is its recorded rank's fault
  std::vector<Straggling> patterns;
};

}  // namespace triode
