#include "triode/experiments/workload/schedule.hpp"

#include <algorithm>

#include "triode/emu_core/keyed_rng.hpp"

namespace triode {
namespace {

constexpr double noise_in_a_trace = 1.1;
// Beyond the keys of a job's patterns, which count from 1.
constexpr std::uint64_t key_of_stalls = 1U << 20U;

Duration times(double factor, Duration time) { return std::chrono::round<Duration>(factor * time); }

// The pause that each pattern gives one rank in one step.
struct Pause {
  Duration operator()(const SlowWorker& pattern) const {
    KeyedRng rng = of_step;
    Duration sum{};
    for (std::size_t point = 0; point < pattern.points; ++point) {
      // All three are drawn in any case, so that the probability does not shift later draws.
      const bool strikes = rng.share() < pattern.probability;
      const Rank victim{rng.below(workers)};
      const Duration pause =
          pattern.shortest + times(rng.share(), pattern.longest - pattern.shortest);
      if (strikes && victim == rank) sum += pause;
    }
    return sum;
  }

  Duration operator()(const SlowRank& pattern) const {
    return pattern.rank == rank ? times(pattern.factor - 1, compute) : Duration{};
  }

  Duration operator()(const PeriodicPause& pattern) const {
    const bool is_due = step >= 1 && (step - 1) % pattern.every == 0;
    return pattern.rank == rank && is_due ? pattern.pause : Duration{};
  }

  Duration operator()(const HeavyTail& pattern) const {
    KeyedRng rng{KeyedRng{of_step}.next(), rank.value()};
    const double factor = std::pow(1 - rng.share(), -1 / pattern.shape);
    return times(std::min(factor, pattern.max) - 1, compute);
  }

  Duration operator()(const Crash& /*pattern*/) const { return {}; }

  KeyedRng of_step;
  std::size_t workers;
  Rank rank;
  std::uint32_t step;
  Duration compute;
};

struct LongestPause {
  Duration operator()(const SlowWorker& pattern) const {
    return pattern.longest * static_cast<Duration::rep>(pattern.points);
  }
  Duration operator()(const SlowRank& pattern) const { return times(pattern.factor - 1, compute); }
  Duration operator()(const PeriodicPause& pattern) const { return pattern.pause; }
  Duration operator()(const HeavyTail& pattern) const { return times(pattern.max - 1, compute); }
  Duration operator()(const Crash& /*pattern*/) const { return {}; }

  Duration compute;
};

}  // namespace

Duration StepWork::time_to_reach(double share) const {
  return times(share, total() - stall) + (share >= stall_at ? stall : Duration{});
}

StepWork Schedule::work(Rank rank, std::uint32_t step) const {
  StepWork work{.stall_at = KeyedRng{seed, job.value(), step, key_of_stalls, rank.value()}.share(),
                .last_micro_batch = 1 / static_cast<double>(micro_batches)};
  if (trace) {
    const Duration time = trace->at(step, rank);
    work.compute = time > times(noise_in_a_trace, trace->median()) ? trace->median() : time;
    work.pause = time - work.compute;
    if (trace->micro_batches() > 1) work.last_micro_batch = trace->share_of_last(step, rank);
  } else {
    KeyedRng rng{seed, job.value(), step, 0, rank.value()};
    work.compute = compute + times(rng.between(-1, 1), jitter);
  }
  for (std::size_t index = 0; index < patterns.size(); ++index) {
    const Duration pause = std::visit(Pause{.of_step = KeyedRng{seed, job.value(), step, index + 1},
                                            .workers = workers,
                                            .rank = rank,
                                            .step = step,
                                            .compute = work.compute},
                                      patterns[index]);
    work.pause += pause;
    if (std::holds_alternative<SlowWorker>(patterns[index]) ||
        std::holds_alternative<PeriodicPause>(patterns[index])) {
      work.stall += pause;
    } else {
      work.stretch += std::chrono::duration<double>{pause} / std::max(work.compute, Duration{1});
    }
  }
  return work;
}

Duration Schedule::time_of(const Ticket& ticket, Rank rank, const StepWork& own) const {
  if (!trace) return times(own.stretch / static_cast<double>(micro_batches), own.compute);
  // A trace of whole steps is divided evenly.
  const std::size_t parts = micro_batches / trace->micro_batches();
  const Duration recorded =
      trace_follows_data || ticket.owner == rank
          ? trace->of_micro_batch(ticket.step, ticket.owner, ticket.index / parts)
          : trace->median_micro_batch(rank);
  return times(own.stretch / static_cast<double>(parts), recorded);
}

std::vector<Crash> Schedule::crashes_of(Rank rank) const {
  std::vector<Crash> crashes;
  for (const Straggling& pattern : patterns) {
    const auto* crash = std::get_if<Crash>(&pattern);
    if (crash != nullptr && crash->rank == rank) crashes.push_back(*crash);
  }
  std::ranges::sort(crashes, {}, &Crash::at);
  return crashes;
}

std::optional<Duration> Schedule::crash_of(Rank rank) const {
  const std::vector<Crash> crashes = crashes_of(rank);
  return crashes.empty() ? std::nullopt : std::optional{crashes.front().at};
}

Duration Schedule::longest_work() const {
  const Duration usual = trace ? times(noise_in_a_trace, trace->median()) : compute + jitter;
  Duration longest = trace ? trace->longest() : usual;
  for (const Straggling& pattern : patterns) longest += std::visit(LongestPause{usual}, pattern);
  return longest;
}

}  // namespace triode
