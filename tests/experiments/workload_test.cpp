#include <cmath>

#include "tests/support/check.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/workload/schedule.hpp"
#include "triode/experiments/workload/training_record.hpp"

namespace triode::test {
namespace {

constexpr std::uint32_t steps = 20'000;

Schedule slow_workers(double probability) {
  return {.workers = 6,
          .compute = 100ms,
          .patterns = {SlowWorker{.probability = probability, .shortest = 50ms, .longest = 200ms}}};
}

TEST_CASE("`slow-worker` pauses each rank as much as its definition says") {
  const Schedule schedule = slow_workers(0.16);
  for (int rank = 0; rank < 6; ++rank) {
    Duration total{};
    for (std::uint32_t step = 0; step < steps; ++step) {
      const StepWork work = schedule.work(Rank{rank}, step);
      total += work.pause;
      REQUIRE(
          (work.pause == 0s || (work.pause >= 50ms && work.total() <= schedule.longest_work())));
    }
    // Three points, a sixth of their pauses, and 125 ms each. The tolerance is four standard
    // errors.
    CHECK(in_milliseconds(total / steps) == doctest::Approx(3 * 0.16 / 6 * 125).epsilon(0.1));
  }
}

TEST_CASE("a higher probability only adds pauses, and another seed or job changes them") {
  const Schedule usual = slow_workers(0.16);
  Schedule other_seed = usual;
  Schedule other_job = usual;
  other_seed.seed = 2;
  other_job.job = JobId{2};
  std::size_t pauses = 0;
  for (std::uint32_t step = 0; step < 1000; ++step) {
    const Duration pause = usual.work(Rank{0}, step).pause;
    if (pause == 0s) continue;
    ++pauses;
    CHECK(slow_workers(0.32).work(Rank{0}, step).pause >= pause);
    CHECK(other_seed.work(Rank{0}, step).pause != pause);
    CHECK(other_job.work(Rank{0}, step).pause != pause);
  }
  CHECK(pauses > 50);
}

TEST_CASE("`heavy-tail` follows Pareto's law up to its cap") {
  const Schedule schedule{.compute = 100ms, .patterns = {HeavyTail{.shape = 2, .max = 10}}};
  for (const int factor : {2, 4, 10}) {
    double beyond = 0;
    for (std::uint32_t step = 0; step < steps; ++step) {
      beyond += schedule.work(Rank{0}, step).total() > factor * 100ms ? 1 : 0;
    }
    const double expected = factor == 10 ? 0 : std::pow(factor, -2);
    CHECK(std::abs((beyond / steps) - expected) <= expected / 10);
  }
}

TEST_CASE("jitter fills its range, and differs from rank to rank") {
  const Schedule schedule{.workers = 2, .compute = 100ms, .jitter = 10ms};
  std::vector<Duration> times(1000);
  for (std::uint32_t step = 0; step < times.size(); ++step)
    times[step] = schedule.work(Rank{0}, step).total();
  CHECK(in_milliseconds(std::ranges::min(times)) == doctest::Approx(90).epsilon(0.002));
  CHECK(in_milliseconds(std::ranges::max(times)) == doctest::Approx(110).epsilon(0.002));
  CHECK(schedule.work(Rank{1}, 0).total() != times[0]);
}

TEST_CASE("a record counts values, not blocks, and its digest tells where a rank was missing") {
  const auto record_of = [](std::size_t degraded_block) {
    Reduction reduction{.block_size = 4, .blocks = {3, {.contributors = RankSet::first(2)}}};
    reduction.blocks[degraded_block].contributors = RankSet::first(1);
    TrainingRecord record{2};
    record.add_result(record.steps.emplace_back(), reduction, 10, Rank{1});
    return record;
  };
  CHECK(record_of(0).contribution_of(1) == doctest::Approx(0.6));
  CHECK(record_of(2).contribution_of(1) == doctest::Approx(0.8));
  CHECK(record_of(2).contribution() == doctest::Approx(0.9));
  CHECK(record_of(0).steps[0].is_in_last_block);
  CHECK(!record_of(2).steps[0].is_in_last_block);
  CHECK(record_of(0).digest != record_of(1).digest);
}

}  // namespace
}  // namespace triode::test
