// The promises of the policy `share`. The oracle is one worker that computes every ticket itself.

#include "tests/support/any_world.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

WorldJob sharing_job(std::size_t ranks, std::size_t micro_batches) {
  return {.job = {.id = JobId{1},
                  .workers = ranks,
                  .block = 10,
                  .window = 4,
                  .micro_batches = micro_batches},
          .mitigation = {.policy = PolicyKind::share}};
}

WorldJob any_sharing_job(bool history_is_short) {
  WorldJob job = any_job(JobId{1}, history_is_short);
  job.job.micro_batches = pick("micro-batches", 1, 5);
  job.mitigation.policy = PolicyKind::share;
  job.mitigation.patience = static_cast<double>(pick("patience", 1, 4));
  return job;
}

HostPlan any_sharing(const WorldJob& job) {
  return {.steps = pick("steps", 1, 6),
          .tensor_lengths = {pick("length", 1, 12 * job.job.block.value_or(1))},
          .compute = 500us * pick("compute", 0, 6),
          .deadline = deadline};
}

bool has_right_model(const VirtualHost& host, const JobSettings& job) {
  return host.sharing->model == SharingCaller::model_after(host.sharing->step(),
                                                           host.plan().tensor_lengths[0],
                                                           job.workers * job.micro_batches);
}

struct Reached {
  void add(const VirtualHost& host) {
    if (!host.sharing) return;
    revocations += host.sharing->revocations;
    loads += host.sharing->loads;
    steps_of_several_seals += host.sharing->steps_of_several_seals;
  }

  std::size_t revocations = 0, loads = 0, steps_of_several_seals = 0;
};

// Only a rank that has lost its place, and finds that the others have left, may fail.
void assert_promises(World& world, const WorldJob& job, bool may_lose_place, Reached& reached) {
  world.run();
  RC_ASSERT(world.violations() == std::vector<std::string>{});
  for (const VirtualHost& host : world.hosts()) {
    if (host.sharing && host.sharing->step() > 0) RC_ASSERT(has_right_model(host, job.job));
    reached.add(host);
    const auto& failure = host.failure();
    const bool was_left_behind = failure && failure->cause() == WorkerError::Cause::missing_ranks;
    if (!host.has_crashed() && !(may_lose_place && was_left_behind)) assert_done(host);
    RC_ASSERT(host.window_breaches == 0U);
  }
  RC_ASSERT(std::ranges::any_of(world.hosts(), &VirtualHost::is_done));
  RC_ASSERT(world.core().ledger().in_flight() == 0U);
  RC_ASSERT(world.core().ledger().dropped.of("program_exception") == 0U);
}

TEST_CASE("under share, each ticket is in each result once, whatever the network and threads do") {
  Reached reached;
  CHECK(rc::check([&] {
    const bool history_is_short = flip("short history");
    const WorldJob job = any_sharing_job(history_is_short);
    World world{on_any_levels(any_network({job}))};
    HostPlan training = any_sharing(job);
    training.starts_from_rank_0 = !history_is_short && flip("starts from rank 0");
    world.add_hosts(training, with_own_habits);
    run_into_training(world);
    freeze_someone(world);
    assert_promises(world, job, history_is_short, reached);
  }));
  CHECK(std::min(reached.revocations, reached.loads) >= 10);
}

// Runs until the host has sent so many more contributions, or has ended.
void run_into_all_reduce(World& world, const VirtualHost& host, std::size_t contributions) {
  const auto sent = [&] {
    return static_cast<std::size_t>(std::ranges::count(
        host.sent, MessageKind::contribution, [](const auto& each) { return each.second.kind; }));
  };
  for (const std::size_t wanted = sent() + contributions; sent() < wanted && !host.has_ended();)
    world.clock.run_for(sent() == 0 ? 50us : 10us);
}

TEST_CASE("the last rank that lives finishes every step, wherever the others die") {
  Reached reached;
  CHECK(rc::check([&] {
    const WorldJob job = any_sharing_job(false);
    World world{on_any_levels(any_network({job}))};
    world.add_hosts(any_sharing(job), with_own_habits);
    run_into_training(world);
    const std::size_t survivor = pick("survivor", 0, job.job.workers - 1);
    for (std::size_t rank = 0; rank < job.job.workers; ++rank) {
      if (rank == survivor || !flip("dies")) continue;
      run_into_all_reduce(world, world.host(rank), pick("blocks before death", 0, 8));
      world.host(rank).crash();
    }
    assert_promises(world, job, false, reached);
  }));
  CHECK(reached.steps_of_several_seals >= 10);
}

TEST_CASE("a rank that restarts gets the state, even if the rank that sends it dies") {
  Reached reached;
  CHECK(rc::check([&] {
    WorldJob job = any_sharing_job(false);
    job.job.workers = pick("workers", 3, 5);
    job.job.block = pick("block", 40, 70);
    World world{on_any_levels(any_network({job}))};
    HostPlan training = any_sharing(job);
    training.steps = 8;
    training.compute = 500ms / job.job.micro_batches;
    world.add_hosts(training, with_own_habits);
    run_into_training(world);
    const std::size_t victim = pick("victim", 0, job.job.workers - 1);
    run_into_all_reduce(world, world.host(victim), pick("blocks before death", 0, 2));
    world.host(victim).crash();
    const VirtualHost& restarted = world.add_host(world.host(victim).plan());
    VirtualHost& other = world.host((victim + 1) % job.job.workers);
    if (flip("another dies")) {
      while (!restarted.has_joined() && !restarted.has_ended()) world.clock.run_for(1ms);
      run_into_all_reduce(world, other, pick("blocks before its death", 0, 40));
      other.crash();
    }
    assert_promises(world, job, true, reached);
  }));
  CHECK(reached.loads >= 80);
}

TEST_CASE("a newcomer never displaces a rank that lives, however long that computes") {
  World world{{.jobs = {sharing_job(2, 2)}, .loss = 0.2}};
  world.add_hosts({.steps = 2, .compute = 3s});
  world.clock.run_for(1s);
  const VirtualHost& newcomer = world.add_host({.rank = Rank{1}});
  world.run();
  check_mentions(present(newcomer.failure()).what(), "rank 1 of job 1 is still running");
  CHECK((world.host(0).is_done() && world.host(1).is_done()));
}

TEST_CASE("a rank that was frozen while another took its place is told so") {
  const WorldJob job = sharing_job(2, 2);
  World world{{.jobs = {job}}};
  world.add_hosts({.steps = 100, .compute = 10ms});
  world.clock.run_for(100ms);
  world.host(1).freeze_for(1500ms);
  const VirtualHost& newcomer = world.add_host(world.host(1).plan());
  world.run();
  check_mentions(present(world.host(1).failure()).what(), "has taken over rank 1");
  CHECK((newcomer.is_done() && has_right_model(newcomer, job.job)));
}

TEST_CASE("ranks that wait for a state which nobody has do not keep a dead run alive") {
  const WorldJob job = sharing_job(2, 2);
  World world{{.jobs = {job}}};
  world.add_hosts({.steps = 3, .compute = 2s});
  world.clock.run_for(100ms);
  world.host(0).crash();
  const VirtualHost& without_state = world.add_host(world.host(0).plan());
  world.clock.run_for(1500ms);
  REQUIRE(without_state.has_joined());
  world.host(1).crash();
  const VirtualHost& second = world.add_host(world.host(1).plan());
  world.clock.run_for(1500ms);
  check_mentions(present(without_state.failure()).what(), "has the training state");
  const VirtualHost& first = world.add_host(world.host(0).plan());
  world.run();
  CHECK((first.is_done() && second.is_done() && has_right_model(second, job.job)));
}

TEST_CASE("a rank that falls beyond the history gets the state, and works again") {
  WorldJob job = sharing_job(3, 2);
  job.job.memory = {4 * root_slot_size(10, job.job.values).bytes};
  World world{{.jobs = {job}}};
  world.add_hosts({.steps = 400});
  world.clock.run_for(100ms);
  world.host(2).freeze_for(400ms);
  const std::size_t computed_before = world.host(2).sharing->computed;
  world.run();
  const VirtualHost& late = world.host(2);
  CHECK((late.is_done() && has_right_model(late, job.job)));
  CHECK(late.sharing->loads == 1);
  CHECK(late.sharing->computed > computed_before + 100);
}

TEST_CASE("a pause or a death costs one revocation, and a healthy job none") {
  World world{{.jobs = {sharing_job(4, 8)}}};
  world.add_hosts({.steps = 30, .compute = 10ms}, [](HostPlan& plan) {
    if (plan.rank == Rank{1}) plan.pauses[20] = 500ms;
  });
  world.clock.run_for(1500ms);
  world.host(2).crash();
  world.run();
  const TicketLedger& ledger = *world.mitigation().ledger();
  for (std::size_t rank = 0; rank < 4; ++rank)
    CHECK(ledger.revocations(Rank{rank}) == (rank == 1 || rank == 2 ? 1 : 0));
}

TEST_CASE("a micro-batch that is slow on every rank is not revoked for ever") {
  World world{{.jobs = {sharing_job(2, 1)}}};
  world.add_hosts({.steps = 3, .compute = 10ms}, [](HostPlan& plan) {
    for (std::size_t ticket = plan.rank == Rank{0} ? 2 : 1; ticket < 100; ++ticket)
      plan.pauses[ticket] = 1s;
  });
  world.run(20s);
  CHECK((world.host(0).is_done() && world.host(1).is_done()));
}

TEST_CASE("the largest job stays within a thread's budget, with all its ranks drawing at once") {
  const WorldJob job = sharing_job(250, 2);
  World world{{.jobs = {job}, .timing = Timing::chip, .xtxn_budget = min_xtxn_budget}};
  world.add_hosts({.steps = 2, .tensor_lengths = {10}, .compute = 10ms}, [](HostPlan& plan) {
    if (plan.rank.value() % 50 == 0) plan.pauses[1] = 200ms;
  });
  world.run();
  CHECK(std::ranges::all_of(world.hosts(), &VirtualHost::is_done));
  CHECK(has_right_model(world.host(0), job.job));
}

TEST_CASE("ranks whose gradients differ in length are told so") {
  World world{{.jobs = {sharing_job(2, 2)}}};
  world.add_host({.rank = Rank{0}, .tensor_lengths = {100}});
  world.add_host({.rank = Rank{1}, .tensor_lengths = {90}});
  world.run();
  const auto& failure = world.host(0).failure() ? world.host(0).failure() : world.host(1).failure();
  check_mentions(present(failure).what(), "90 values against 100");
}

}  // namespace
}  // namespace triode::test
