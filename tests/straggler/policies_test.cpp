#include "tests/support/check.hpp"
#include "tests/support/world.hpp"
#include "triode/experiments/workload/generated_gradients.hpp"

namespace triode::test {
namespace {

constexpr Duration timeout = 10ms;
constexpr Duration compute = 50ms;
constexpr Rank straggler{3};

// Four workers, whose tensor takes five windows.
struct Job : World {
  Job(PolicyKind policy, std::size_t steps, const std::map<std::size_t, Duration>& pauses,
      bool catches_up = true)
      : World{{.jobs = {{.job = {.id = JobId{1}, .workers = 4, .block = 10, .window = 8},
                         .mitigation = {.policy = policy, .timeout = timeout}}}}} {
    add_hosts(
        {.steps = steps, .tensor_lengths = {400}, .compute = compute, .catches_up = catches_up},
        [&](HostPlan& plan) {
          if (plan.rank == straggler) plan.pauses = pauses;
        });
  }

  Duration time_of_step(std::size_t step) {
    return host(0).finished.at(step).time - host(0).finished.at(step - 1).time;
  }

  std::vector<std::size_t> steps_missed() {
    std::vector<std::size_t> steps;
    for (const FinishedCall& call : host(0).finished) {
      const auto lacks = [](const BlockOutcome& block) {
        return !block.contributors.contains(straggler);
      };
      if (std::ranges::any_of(call.reduction.blocks, lacks))
        steps.push_back(call.reduction.generation);
    }
    return steps;
  }
};

void check_between(Duration time, Duration min, Duration max) {
  CHECK(time.count() >= min.count());
  CHECK(time.count() <= (max + 1ms).count());
}

TEST_CASE("under `wait` a straggler costs its whole pause, and is still found out") {
  Job job{PolicyKind::wait, 4, {{1, 300ms}}};
  job.run();
  check_between(job.time_of_step(1), compute + 300ms, compute + 300ms);
  CHECK(job.steps_missed().empty());
  CHECK(job.health().of(straggler).late_blocks == 8);
  CHECK(job.health().of(straggler).straggled_calls == 1);
  CHECK(job.health().of(Rank{0}).straggled_calls == 0);
}

TEST_CASE("behind a partial, only those who pause are named") {
  for (const Duration pause : {30ms, 400ms}) {
    for (const std::set<std::size_t>& slow : {std::set<std::size_t>{7}, {7, 8}, {2, 6}}) {
      JobSettings job{.id = JobId{1}, .workers = 9, .block = 10, .window = 8};
      for (std::size_t rank = 6; rank < 9; ++rank) job.parents[Rank{rank}] = {{10, 0, 0, 201}};
      World world{{.jobs = {{.job = job}}, .partials = {{.number = 201, .hold = 50ms}}}};
      world.add_hosts({.steps = 4, .tensor_lengths = {30, 400}, .compute = compute},
                      [&](HostPlan& plan) {
                        if (slow.contains(plan.rank.value()))
                          plan.pauses = {{1, pause}, {2, pause}};
                      });
      std::set<std::size_t> named;
      for (int tick = 0; tick < 150; ++tick) {
        world.clock.run_for(10ms);
        for (std::size_t rank = 0; rank < job.workers; ++rank) {
          const WorkerHealth health = world.health().of(Rank{rank});
          if (health.straggled_calls > 0 || health.condition != Condition::healthy)
            named.insert(rank);
        }
      }
      CHECK(named == slow);
    }
  }
}

TEST_CASE("under `timer` a straggler costs a time-out for every window") {
  Job job{PolicyKind::timer, 4, {{1, 1s}}};
  job.run();
  check_between(job.time_of_step(1), compute + (5 * timeout), compute + (10 * timeout));
  check_between(job.time_of_step(2), compute + (5 * timeout), compute + (10 * timeout));
}

TEST_CASE("under `adaptive` a straggler costs one time-out") {
  Job job{PolicyKind::adaptive, 4, {{1, 1s}}};
  job.run();
  check_between(job.time_of_step(1), compute + timeout, compute + (2 * timeout));
  check_between(job.time_of_step(2), compute, compute);
  CHECK(job.root().counters().aged_blocks == 8);
}

TEST_CASE("a straggler takes the steps that it missed, sits one out, and is then in step again") {
  Job job{PolicyKind::adaptive, 10, {{1, 140ms}}};
  job.run();
  // It wakes 190 ms into step 1. Steps 1 to 3 ended at about 60, 110 and 160 ms; step 4 is under
  // way.
  CHECK(job.host(3).steps_sat_out == std::vector<std::size_t>{2, 3, 4});
  CHECK(job.steps_missed() == std::vector<std::size_t>{1, 2, 3, 4});
  CHECK(job.host(3).finished.size() == 10);
  CHECK(job.health().of(straggler).straggled_calls == 4);
  CHECK(job.health().of(straggler).sat_out_calls == 4);
  CHECK(job.health().of(Rank{0}).sat_out_calls == 0);
  for (const FinishedCall& call : job.host(0).finished) {
    const std::uint32_t step = call.reduction.generation;
    CHECK(call.reduction.complete() == (step < 1 || step > 4));
  }
  CHECK(job.violations().empty());
}

TEST_CASE("it also gets back in step under `timer`, whose steps without it are slow") {
  Job job{PolicyKind::timer, 12, {{3, 200ms}}};
  job.run();
  CHECK(job.steps_missed().back() <= 5);
}

TEST_CASE("a straggler that does not sit out stays late for ever") {
  Job job{PolicyKind::adaptive, 10, {{1, 140ms}}, false};
  job.run();
  CHECK(job.steps_missed().size() == 9);
}

TEST_CASE("a worker that is late by less than a time-out is not shut out") {
  World world{{.jobs = {{.job = {.id = JobId{1}, .workers = 3},
                         .mitigation = {.policy = PolicyKind::adaptive, .timeout = timeout}}}}};
  world.add_hosts({.steps = 6, .tensor_lengths = {1}, .compute = compute, .catches_up = false},
                  [](HostPlan& plan) {
                    if (plan.rank == Rank{2}) plan.pauses = {{1, (2 * timeout) + 1ms}};
                  });
  world.run();
  CHECK(world.host(0).finished.at(1).reduction.blocks[0].contributors.size() == 2);
  CHECK(world.host(0).finished.at(2).reduction.blocks[0].contributors.size() == 3);
}

TEST_CASE("a late worker waits for the others at most one normal step and three time-outs") {
  Job job{PolicyKind::adaptive, 10, {{5, 45ms}}};
  while (job.host(0).finished.size() < 6) job.clock.run_for(1ms);
  job.host(0).crash();  // now nothing closes without the straggler
  job.run();
  const VirtualHost& late = job.host(3);
  CHECK(late.steps_sat_out.empty());
  const Duration waited_and_computed = late.finished.at(6).time - late.finished.at(5).time;
  check_between(waited_and_computed, compute + (3 * timeout) + compute,
                compute + (5 * timeout) + compute);
  CHECK(late.is_done());
}

TEST_CASE("a frozen worker recovers from the switch's history") {
  Job job{PolicyKind::adaptive, 20, {}};
  job.after(180ms, [&] { job.host(3).freeze_for(300ms); });
  job.run();
  CHECK(job.root().mishaps().results_repeated >= 5 * 40);
  CHECK(job.host(3).finished.size() == 20);
  CHECK(job.steps_missed().back() < 12);
  CHECK(job.violations().empty());
}

TEST_CASE("health goes from temporary to permanent, and back to healthy") {
  for (const PolicyKind policy : {PolicyKind::wait, PolicyKind::adaptive}) {
    Job job{policy, 100, {{2, 3s}}};
    const auto condition_at = [&](Duration time) {
      job.clock.run_until(Time{time});
      CHECK(job.health().of(Rank{0}).condition == Condition::healthy);
      return job.health().of(straggler).condition;
    };
    CHECK(condition_at(150ms) == Condition::healthy);
    CHECK(condition_at(1s) == Condition::temporary);
    CHECK(condition_at(3s) == Condition::permanent);
    CHECK(condition_at(4s) == Condition::healthy);
  }
}

TEST_CASE("the spread is the time from a block's first contribution to its last") {
  Job job{PolicyKind::wait, 2, {{0, 3ms}, {1, 3ms}}};
  CHECK_FALSE(job.health().spread().percentile(1));
  job.run();
  check_between(present(job.health().spread().percentile(0.9)), 3ms, 3ms);
  CHECK(present(job.health().spread().percentile(0.5)) == 0ms);  // only the first window waits
}

TEST_CASE("the check of generated gradients notices a wrong value, contributor or step") {
  std::vector<float> sums(1000);
  std::vector<float> own(sums.size());
  RankSet ranks;
  for (const int rank : {0, 2, 254}) {
    ranks.insert(Rank{rank});
    generate_gradients(std::span{own}, Rank{rank}, 7);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += own[i];
  }
  Reduction reduction{.block_size = 600,
                      .blocks = {{.contributors = ranks}, {.contributors = ranks}}};
  CHECK_FALSE(first_wrong_sum<float>(sums, reduction, 7));
  CHECK(first_wrong_sum<float>(sums, reduction, 8));
  sums[999] += 1;
  CHECK(first_wrong_sum<float>(sums, reduction, 7) == 999);
  reduction.blocks[1].contributors = ranks - RankSet{Rank{2}};
  CHECK(first_wrong_sum<float>(sums, reduction, 7) == 600);
}

}  // namespace
}  // namespace triode::test
