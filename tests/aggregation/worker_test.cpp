#include <cmath>
#include <limits>
#include <utility>

#include "tests/support/check.hpp"
#include "tests/support/world.hpp"

namespace triode::test {
namespace {

using Cause = WorkerError::Cause;

WorldPlan one_job(JobSettings job, PolicyKind policy = PolicyKind::adaptive) {
  job.id = JobId{1};
  return {.jobs = {{.job = job, .mitigation = {.policy = policy}}}};
}

void check_failed(const VirtualHost& host, Cause cause, const std::string& words) {
  const WorkerError failure = present(host.failure());
  CHECK(failure.cause() == cause);
  check_mentions(failure.what(), words);
}

TEST_CASE("with no switch, a worker fails at its deadline and says so") {
  World world{one_job({.workers = 1})};
  world.stop_switch();
  const VirtualHost& host = world.add_host({.deadline = 2s});
  world.run();
  check_failed(host, Cause::no_switch, "no switch answered at 10.0.0.254:12000 within 2 s");
  CHECK(host.longest_wait == 2s);
}

TEST_CASE("workers name the ranks that never joined, not those that gave up before them") {
  World world{one_job({.workers = 4})};
  world.add_host({.rank = Rank{0}, .deadline = 2s});
  world.add_host({.rank = Rank{2}, .deadline = 5s});
  world.run();
  for (const VirtualHost& host : world.hosts())
    check_failed(host, Cause::missing_ranks, "missing ranks 1, 3 of 4");
}

TEST_CASE("every worker hears of a clash of ranks") {
  World world{one_job({.workers = 3})};
  for (const int rank : {0, 1, 1}) world.add_host({.rank = Rank{rank}, .deadline = 2s});
  world.run();
  for (const VirtualHost& host : world.hosts()) {
    check_failed(host, Cause::rank_clash, "clash over rank 1, with rank 2 missing");
    CHECK(host.sent.size() < 250);
  }
}

TEST_CASE("a dead worker's late join is no clash") {
  World world{one_job({.workers = 2})};
  const VirtualHost& live = world.add_host({.deadline = 2s});
  world.clock.run_for(100ms);
  VirtualHost& dead = world.add_host({});
  world.clock.run_for(1us);
  dead.crash();
  world.run();
  check_failed(live, Cause::missing_ranks, "missing rank 1 of 2");
}

TEST_CASE("a rank that is taken in a running job fails alone") {
  World world{one_job({.workers = 2}, PolicyKind::wait)};
  world.add_hosts({.steps = 100, .compute = 30ms});
  world.clock.run_for(100ms);
  const VirtualHost& intruder = world.add_host({.rank = Rank{1}, .deadline = 1s});
  world.run();
  check_failed(intruder, Cause::rank_clash, "has its rank 1 at 10.0.0.2");
  CHECK(world.host(0).is_done());
  CHECK(world.host(1).is_done());
}

TEST_CASE("a second launch is refused while the first is alive, however long that computes") {
  for (const PolicyKind policy : {PolicyKind::wait, PolicyKind::adaptive}) {
    WorldPlan plan = one_job({.workers = 3}, policy);
    plan.loss = 0.2;
    World world{plan};
    world.add_hosts({.steps = 2, .compute = 10s});
    world.clock.run_for(5s);
    world.add_hosts({});
    world.run();
    for (std::size_t rank = 0; rank < 3; ++rank) {
      CHECK(world.host(rank).is_done());
      check_failed(world.host(3 + rank), Cause::refused, "job 1 at 10.0.0.254:12000 is in use");
    }
    CHECK(world.root().runs_started() == 1);
  }
}

TEST_CASE("a run that can make no more results is replaced within a third of a second") {
  for (const auto& [policy, dead] : {std::pair{PolicyKind::wait, 1U}, {PolicyKind::adaptive, 2U}}) {
    World world{one_job({.workers = 3}, policy)};
    world.add_hosts({.steps = 1000});
    world.clock.run_for(200ms);
    for (std::size_t rank = 0; rank < dead; ++rank) world.host(rank).crash();
    world.add_hosts({});
    world.clock.run_for(333ms);
    for (std::size_t rank = 3; rank < 6; ++rank) CHECK(world.host(rank).is_done());
  }
}

TEST_CASE("a worker that the switch cannot serve is told at once") {
  World world{{.jobs = {{.job = {.id = JobId{1}, .workers = 2, .block = 1024}},
                        {.job = {.id = JobId{2},
                                 .format = Format::plain,
                                 .values = ValueType::int32,
                                 .group = Ipv4Address{{239, 0, 0, 1}}}}}}};
  world.add_host({.job = JobId{9}});
  world.add_host({.job = JobId{2}});
  world.add_host({.rank = Rank{2}});
  world.add_host({.mtu = 1500});
  world.run(1ms);
  check_failed(world.host(0), Cause::refused, "has no job 9");
  check_failed(world.host(1), Cause::refused, "plain format");
  check_failed(world.host(2), Cause::refused, "no rank 2; its 2 workers are ranks 0 to 1");
  check_failed(world.host(3), Cause::refused,
               "blocks of 1024 values, but the MTU between this worker and the switch allows 350");
}

TEST_CASE("ranks whose tensors differ all get the lengths") {
  for (const Duration lateness : {0ms, 50ms}) {
    World world{one_job({.workers = 3})};
    world.add_hosts({.steps = 100, .tensor_lengths = {1000}, .catches_up = false},
                    [&](HostPlan& plan) {
                      if (plan.rank != Rank{2}) return;
                      plan.tensor_lengths = {1001};
                      plan.pauses[0] = lateness;
                    });
    world.run();
    check_failed(world.host(2), Cause::length_mismatch, "1000 values against 1001");
    // A late worker finds out for itself, from a result that the others made without it.
    if (lateness == 0ms)
      check_failed(world.host(0), Cause::length_mismatch, "1000 values against 1001");
    CHECK(world.violations().empty());
  }
}

TEST_CASE("the block suits the smallest MTU, and the window each host's buffer") {
  World world{one_job({.workers = 2, .window = 64, .congestion = CongestionControl::none})};
  world.add_host({.rank = Rank{0}, .tensor_lengths = {100'000}, .mtu = 9000});
  world.add_host({.rank = Rank{1},
                  .tensor_lengths = {100'000},
                  .mtu = 1500,
                  .receive_buffer = ByteSize{5 * 1472UL}});
  world.run();
  for (const VirtualHost& host : world.hosts())
    CHECK(host.finished.at(0).reduction.block_size == 350);

  const auto first_burst = [](const VirtualHost& host) {
    const auto is_data = [](const auto& sent) {
      return sent.second.kind == MessageKind::contribution;
    };
    const Time start = std::ranges::find_if(host.sent, is_data)->first;
    return std::ranges::count_if(
        host.sent, [&](const auto& sent) { return is_data(sent) && sent.first == start; });
  };
  CHECK(first_burst(world.host(0)) == 64);
  CHECK(first_burst(world.host(1)) == 5);
}

TEST_CASE("a worker keeps the job's pacing gap") {
  World world{one_job({.workers = 1, .block = 10, .gap = 50us})};
  const VirtualHost& host = world.add_host({.tensor_lengths = {1000}});
  world.run();
  std::vector<Time> times;
  for (const auto& [time, message] : host.sent) {
    if (message.kind == MessageKind::contribution) times.push_back(time);
  }
  REQUIRE(times.size() == 100);
  for (std::size_t i = 1; i < times.size(); ++i) CHECK(times[i] - times[i - 1] == 50us);
}

TEST_CASE("resends keep the gap too") {
  WorldPlan plan = one_job({.workers = 1, .block = 10, .gap = 50us});
  plan.loss = 0.3;
  World world{plan};
  const VirtualHost& host = world.add_host({.tensor_lengths = {3000}});
  world.run();
  REQUIRE(host.is_done());
  Time last;
  for (const auto& [time, message] : host.sent) {
    if (message.kind == MessageKind::contribution)
      CHECK(time - std::exchange(last, time) >= (time < Time{50us} ? 0us : 50us));
  }
}

TEST_CASE("requests back off while a block waits, and its values go only once") {
  World world{one_job({.workers = 2}, PolicyKind::wait)};
  world.add_hosts({.tensor_lengths = {1}},
                  [](HostPlan& plan) { plan.pauses[0] = plan.rank == Rank{1} ? 2s : 0s; });
  world.run();
  const auto count = [&](MessageKind kind) {
    return std::ranges::count(world.host(0).sent, kind,
                              [](const auto& sent) { return sent.second.kind; });
  };
  // The delay doubles from the round trip of 10 us, 15 times, and then stays at 250 ms.
  CHECK(count(MessageKind::request) == 15 + 6);
  CHECK(count(MessageKind::contribution) == 1);
  CHECK(world.host(0).is_done());
}

TEST_CASE("a job of 255 workers joins and sums") {
  World world{one_job({.workers = max_workers})};
  world.add_hosts({.tensor_lengths = {10}});
  world.run();
  CHECK(world.host(254).finished.at(0).reduction.blocks.at(0).contributors.size() == 255);
  CHECK(world.violations().empty());
}

TEST_CASE("the same seed gives the same run") {
  const auto finishing_times = [](std::uint64_t seed) {
    WorldPlan plan = one_job({.workers = 3, .block = 8});
    plan.seed = seed;
    plan.loss = 0.1;
    plan.is_shuffled = true;
    World world{plan};
    world.add_hosts({.steps = 5});
    world.run();
    std::vector<Time> times;
    for (const FinishedCall& call : world.host(0).finished) times.push_back(call.time);
    return times;
  };
  CHECK(finishing_times(7) == finishing_times(7));
  CHECK(finishing_times(7) != finishing_times(8));
}

TEST_CASE("floats travel scaled in an int32 job, and those that cannot are flagged") {
  const RunSettings terms{.block = 2, .values = ValueType::int32, .scale = 100};
  std::vector<float> values{1.234F, -0.5F, 3e7F, 0, 0, std::numeric_limits<float>::quiet_NaN()};
  const Tensor tensor{values};
  Octets wire(8);
  tensor.encode(terms, 0, wire);
  CHECK(wire == words({123, -50}));
  CHECK_FALSE(tensor.overflows(terms, 0));
  CHECK(tensor.overflows(terms, 1));
  CHECK(tensor.overflows(terms, 2));
  tensor.encode(terms, 1, wire);
  CHECK(wire == words({std::numeric_limits<std::int32_t>::max(), 0}));
  tensor.decode(terms, 1, words({250, -25}));
  CHECK(values[2] == 2.5F);
  CHECK(values[3] == -0.25F);
}

TEST_CASE("an average divides each block by its own contributors") {
  const Reduction reduction{
      .block_size = 2,
      .blocks = {{.contributors = RankSet::first(4)}, {.contributors = RankSet::first(3)}}};
  std::vector<float> sums{8, 4, 9};
  reduction.average(sums);
  CHECK(sums == std::vector<float>{2, 1, 3});
  sums.resize(5);
  CHECK_THROWS_AS(reduction.average(sums), std::invalid_argument);
}

}  // namespace
}  // namespace triode::test
