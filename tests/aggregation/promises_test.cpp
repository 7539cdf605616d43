// The protocol's five promises, in seeded worlds full of faults. RapidCheck prints the seed and the
// smallest failing world that it can find.
#include <fmt/format.h>

#include "tests/support/any_world.hpp"
#include "tests/support/check.hpp"
#include "triode/emu_core/keyed_rng.hpp"

namespace triode::test {
namespace {

using Cause = WorkerError::Cause;

// Answers at random, and now and then by an exception.
class Capricious final : public StragglerPolicy {
 public:
  Capricious(PolicyJob& job, std::uint64_t seed) : job_{job}, rng_{seed} {}

  Decision on_arrival(const BlockStatus& /*block*/, const RankSet& /*ranks*/) override {
    return whim();
  }
  Decision on_sweep(const BlockStatus& /*block*/) override { return whim(); }
  void on_close(const BlockStatus& /*block*/) override { whim(); }
  void on_presence(const RankSet& /*ranks*/) override { whim(); }

 private:
  Decision whim() {
    if (rng_.below(10) == 0) job_.set_timeout(10us * rng_.below(1000));
    if (rng_.below(100) == 0) throw std::runtime_error{"on a whim"};
    return rng_.below(4) == 0 ? Decision::close : Decision::keep_open;
  }

  PolicyJob& job_;
  KeyedRng rng_;
};

WorldJob with_any_policy(WorldJob job) {
  if (pick("own policy", 0, 3) != 3) return job;
  job.mitigation.policy = PolicyKind::user;
  job.mitigation.make_user_policy = [seed = pick("whims", 0, 1'000'000)](PolicyJob& own) {
    return std::make_unique<Capricious>(own, seed);
  };
  return job;
}

// The promises that hold whatever happens: agreement, exactness, bounded memory, no silent hang.
void run_and_check(World& world) {
  world.run();
  RC_ASSERT(world.violations() == std::vector<std::string>{});
  for (const VirtualHost& host : world.hosts()) {
    RC_ASSERT(host.has_ended());
    RC_ASSERT(host.longest_wait <= host.plan().deadline);
    RC_ASSERT(host.max_early_bytes <= host.plan().early_results);
    RC_ASSERT(host.window_breaches == 0U);
  }
}

void assert_done_or(const VirtualHost& host, Cause cause, std::string_view words) {
  const auto& failure = host.failure();
  if (host.is_done()) return;
  RC_ASSERT(failure.has_value());
  if (failure && (failure->cause() != cause ||
                  std::string_view{failure->what()}.find(words) == std::string_view::npos)) {
    RC_FAIL(fmt::format("expected '{}', got: {}", words, failure->what()));
  }
}

std::vector<WorldJob> any_jobs() {
  std::vector<WorldJob> jobs;
  for (std::size_t id = pick("jobs", 1, 2); id > 0; --id) {
    jobs.push_back(with_any_policy(any_job(JobId{id}, false)));
  }
  return jobs;
}

void assert_all_finish(World& world, const std::vector<WorldJob>& jobs) {
  run_and_check(world);
  for (const VirtualHost& host : world.hosts()) {
    assert_done(host);
    const WorldJob& job = jobs.at(jobs.size() - host.plan().job.value());
    const std::size_t min =
        job.mitigation.policy == PolicyKind::wait ? job.job.workers : job.mitigation.quorum_of(0);
    RC_ASSERT(host.finished.size() == host.plan().steps * host.plan().tensor_lengths.size());
    for (const FinishedCall& call : host.finished) {
      for (const BlockOutcome& block : call.reduction.blocks)
        RC_ASSERT(block.contributors.size() >= min);
    }
  }
  RC_ASSERT(world.core().ledger().in_flight() == 0U);
  RC_ASSERT(world.core().ledger().dropped.of("beyond_window") == 0U);
  RC_ASSERT(world.core().ledger().dropped.of("program_exception") == 0U);
  RC_ASSERT(world.dropped_at_partials("program_exception") == 0U);
}

TEST_CASE("jobs that share a switch all finish, under loss, duplication, reordering and pauses") {
  CHECK(rc::check([] {
    const std::vector<WorldJob> jobs = any_jobs();
    World world{any_network(jobs)};
    for (const WorldJob& job : jobs) world.add_hosts(any_training(job), with_own_habits);
    freeze_someone(world);
    assert_all_finish(world, jobs);
  }));
}

TEST_CASE("so they do across two and three levels, while partials restart, die, or lack slots") {
  PartialCounters reached;
  std::uint64_t worlds_with_copies = 0;
  CHECK(rc::check([&] {
    const std::vector<WorldJob> jobs = any_jobs();
    const WorldPlan plan = with_partials(any_network(jobs));
    World world{plan};
    for (const WorldJob& job : jobs) world.add_hosts(any_training(job), with_own_habits);
    run_into_training(world);
    freeze_someone(world);
    for (std::size_t outages = pick("outages", 0, 3); outages > 0; --outages) {
      const std::size_t index = pick("stopped partial", 0, plan.partials.size() - 1);
      const Duration at = 10us * pick("stopped at", 0, 1000);
      world.after(at, [&world, index] { world.stop_partial(index); });
      if (pick("stays down", 0, 7) == 7) continue;
      world.after(at + (10us * pick("down for", 0, 300)),
                  [&world, index] { world.start_partial(index); });
    }
    assert_all_finish(world, jobs);

    const PartialCounters counters = world.partial_counters();
    reached.summed += counters.summed > counters.parts ? 1 : 0;
    reached.passed += counters.passed > 0 ? 1 : 0;
    reached.flushed += counters.flushed > 0 ? 1 : 0;
    worlds_with_copies += world.results_at_partials() > 0 ? 1 : 0;
  }));
  // The worlds in which each thing happened.
  CHECK(std::min({reached.summed, reached.passed, reached.flushed, worlds_with_copies}) >= 30);
}

TEST_CASE("a block closes within two time-outs of its last new contribution") {
  CHECK(rc::check([] {
    const WorldJob job = any_job(JobId{1}, false);
    WorldPlan plan = any_network({job});
    plan.timing = Timing::fast;
    plan.is_shuffled = false;
    World world{plan};
    world.add_hosts(any_training(job), with_own_habits);
    run_and_check(world);
    RC_ASSERT(world.max_closing <= 2 * timeout);
  }));
}

TEST_CASE("after a crash the rest finish if they are a quorum, and otherwise name the missing") {
  CHECK(rc::check([] {
    const WorldJob job = any_job(JobId{1}, false);
    World world{on_any_levels(any_network({job}))};
    world.add_hosts(any_training(job), with_own_habits);
    run_into_training(world);
    const std::size_t victim = pick("victim", 0, job.job.workers - 1);
    world.host(victim).crash();
    // Restarted alone, it must harm nobody.
    const VirtualHost* restarted = job.job.workers > 1 && flip("restarts")
                                       ? &world.add_host(world.host(victim).plan())
                                       : nullptr;
    run_and_check(world);

    const bool can_go_on =
        job.mitigation.policy != PolicyKind::wait && job.mitigation.quorum < job.job.workers;
    for (const VirtualHost& host : world.hosts()) {
      if (&host == restarted) {
        RC_ASSERT(!host.has_joined());
      } else if (!host.has_crashed() && can_go_on) {
        assert_done(host);
      } else if (!host.has_crashed()) {
        assert_done_or(host, Cause::missing_ranks, fmt::format("missing rank {};", victim));
      }
    }
  }));
}

TEST_CASE("a new set of workers replaces a run that has died, or that the switch has lost") {
  CHECK(rc::check([] {
    const WorldJob job = any_job(JobId{1}, false);
    World world{on_any_levels(any_network({with_any_policy(job)}))};
    world.add_hosts(any_training(job), with_own_habits);
    run_into_training(world);
    const bool old_workers_live = flip("old workers live");
    const bool switch_restarts = old_workers_live || flip("switch restarts");
    for (VirtualHost& host : world.hosts()) {
      if (!old_workers_live) host.crash();
    }
    if (switch_restarts) world.start_switch();
    world.add_hosts(any_training(job), with_own_habits);
    run_and_check(world);

    for (std::size_t i = 0; i < job.job.workers; ++i) {
      assert_done(world.host(job.job.workers + i));
      const auto& failure = world.host(i).failure();
      if (failure)
        RC_ASSERT(failure->cause() == Cause::run_replaced ||
                  (switch_restarts && failure->cause() == Cause::switch_restarted));
    }
  }));
}

TEST_CASE("workers say so when the switch restarts or stops") {
  CHECK(rc::check([] {
    const WorldJob job = any_job(JobId{1}, false);
    World world{on_any_levels(any_network({job}))};
    world.add_hosts(any_training(job), with_own_habits);
    run_into_training(world);
    const bool comes_back = flip("comes back");
    world.stop_switch();
    if (comes_back) world.after(1ms * pick("down for", 0, 300), [&] { world.start_switch(); });
    run_and_check(world);
    for (const VirtualHost& host : world.hosts()) {
      assert_done_or(host, comes_back ? Cause::switch_restarted : Cause::no_switch,
                     "the switch at 10.0.0.254");
    }
  }));
}

TEST_CASE("with the shortest history, a worker that lags says so, or skips ahead") {
  CHECK(rc::check([] {
    const WorldJob job = any_job(JobId{1}, true);
    World world{on_any_levels(any_network({job}))};
    HostPlan training = any_training(job);
    training.skips_ahead = flip("skips ahead");
    world.add_hosts(training, with_own_habits);
    freeze_someone(world);
    run_and_check(world);

    const bool anyone_lagged = std::ranges::any_of(world.hosts(), [](const VirtualHost& host) {
      const auto& failure = host.failure();
      return host.skips > 0 || (failure && failure->cause() == Cause::too_much_lag);
    });
    if (anyone_lagged) RC_ASSERT(job.mitigation.policy != PolicyKind::wait);
    // Those that skip give up the call in progress, which may leave it short of a quorum.
    const auto skippers = static_cast<std::size_t>(std::ranges::count_if(
        world.hosts(), [](const VirtualHost& host) { return host.skips > 0; }));
    const bool lacks_quorum = skippers + present(job.mitigation.quorum) > job.job.workers;
    for (const VirtualHost& host : world.hosts()) {
      if (lacks_quorum) {
        assert_done_or(host, Cause::missing_ranks, "missing rank");
      } else if (!anyone_lagged || training.skips_ahead) {
        assert_done(host);
      }
    }
  }));
}

TEST_CASE("the switch's memory stops growing once its history is full") {
  const auto memory_after = [](std::size_t steps) {
    World world{{.jobs = {{.job = {.id = JobId{1},
                                   .workers = 3,
                                   .block = 64,
                                   .window = 8,
                                   .memory = ByteSize{100'000}}}},
                 .loss = 0.01}};
    world.add_hosts({.steps = steps, .tensor_lengths = {2000}, .skips_ahead = true});
    world.run();
    REQUIRE(world.root().counters().blocks == steps * 32);
    return world.frames.bytes_allocated();
  };
  CHECK(memory_after(200) < 100'000);
}

TEST_CASE("the history keeps no result that every worker is known to have, despite loss") {
  World world{
      {.jobs = {{.job = {.id = JobId{1}, .workers = 3, .block = 64, .window = 8}}}, .loss = 0.01}};
  world.add_hosts({.steps = 200, .tensor_lengths = {2000}});
  world.run();
  const JobCounters counters = world.root().counters();
  REQUIRE(counters.blocks == 200 * 32);
  REQUIRE(counters.degraded_blocks == 0);
  CHECK(world.root().mishaps().results_repeated > 100);
  // All results together are 1.6 MB, and the job has room for them.
  CHECK(world.frames.bytes_allocated() < 100'000);
}

}  // namespace
}  // namespace triode::test
