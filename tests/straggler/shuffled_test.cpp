// The stock programs under a thousand seeds of --shuffle.
#include "tests/support/check.hpp"
#include "tests/support/world.hpp"

namespace triode::test {
namespace {

constexpr std::uint64_t seeds = 1000;

WorldPlan shuffled(std::uint64_t seed, std::vector<WorldJob> jobs) {
  return {.seed = seed,
          .jobs = std::move(jobs),
          .timing = seed % 2 == 0 ? Timing::chip : Timing::fast,
          .is_shuffled = true};
}

// Under `timer` and `adaptive` alike, only a timer thread marks a block as aged, and whoever leaves
// the block last makes its result. If that is a packet thread, it was adding when the timer came.
class CloseCalls final : public Tracer {
 public:
  void record(Time /*time*/, ThreadId thread, const TraceEvent& event,
              std::span<const TraceNote> notes) override {
    if (event.category == "packet" || event.category == "timer") {
      has_packet_[thread] = event.category == "packet";
    }
    const bool is_aged = std::ranges::any_of(
        notes, [](const TraceNote& note) { return note.key == "aged" && note.value == 1; });
    if (is_aged && has_packet_[thread]) ++count;
  }

  std::size_t count = 0;

 private:
  std::map<ThreadId, bool> has_packet_;
};

TEST_CASE(
    "results are exact and agreed when timer threads close blocks that packets are adding to") {
  CloseCalls close_calls;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    WorldPlan plan = shuffled(
        seed, {{.job = {.id = JobId{1}, .workers = 4, .block = 8, .window = 4},
                .mitigation = {.policy = seed % 4 < 2 ? PolicyKind::timer : PolicyKind::adaptive,
                               .timeout = 1us * (1 + (seed % 10)),
                               .quorum = 2,
                               .timer_threads = 2}}});
    plan.tracer = &close_calls;
    World world{plan};
    // The workers drift apart by about a time-out, so someone is always just in time or just late.
    world.add_hosts({.steps = 3, .tensor_lengths = {64}, .compute = 20us}, [&](HostPlan& host) {
      host.pauses[1] = host.pauses[2] = 10ns * (seed % 700) * host.rank.value();
    });
    world.run();

    CAPTURE(seed);
    REQUIRE(world.violations() == std::vector<std::string>{});
    REQUIRE(std::ranges::all_of(world.hosts(), &VirtualHost::is_done));
    REQUIRE(world.root().open_blocks() == 0);
    REQUIRE(world.core().ledger().in_flight() == 0);
    REQUIRE(world.core().ledger().dropped.of("program_exception") == 0);
    REQUIRE(world.core().timer_counters().failed_ticks.total() == 0);
  }
  CHECK(close_calls.count > seeds / 10);
}

TEST_CASE("jobs come, change and go in mid-run, and the other job loses nothing") {
  const auto job = [](std::size_t id, PolicyKind policy) {
    return WorldJob{.job = {.id = JobId{id}, .workers = 3, .block = 8, .window = 4},
                    .mitigation = {.policy = policy, .timeout = 20us}};
  };
  const auto training = [](std::size_t id) {
    return HostPlan{
        .job = JobId{id}, .steps = 4, .tensor_lengths = {64}, .compute = 10us, .deadline = 300ms};
  };
  std::size_t removed_while_busy = 0;
  for (std::uint64_t seed = 1; seed <= seeds / 4; ++seed) {
    World world{shuffled(seed, {job(1, PolicyKind::wait), job(2, PolicyKind::wait)})};
    world.add_hosts(training(1));
    world.add_hosts(training(2));
    while (world.root(1).counters().blocks == 0) world.clock.run_for(1us);
    world.clock.run_for(100ns * seed);
    world.change_job(1, job(2, PolicyKind::adaptive).mitigation);
    world.clock.run_for(100ns * seed);
    if (world.core().is_busy()) ++removed_while_busy;
    world.remove_job(JobId{2});
    world.add_job(job(3, PolicyKind::timer));
    world.run();

    CAPTURE(seed);
    REQUIRE(world.violations() == std::vector<std::string>{});
    for (std::size_t rank = 0; rank < 3; ++rank) REQUIRE(world.host(rank).is_done());
    REQUIRE(std::ranges::all_of(world.hosts(), &VirtualHost::has_ended));
    REQUIRE(world.root(0).counters().blocks == 4 * 8);
    REQUIRE(world.root(0).counters().degraded_blocks == 0);
    REQUIRE(world.root(0).mishaps().results_repeated == 0);
    REQUIRE_FALSE(world.core().registry().tables().contains("job2.slots"));
  }
  CHECK(removed_while_busy > 10);
}

TEST_CASE("a bridge delivers every frame once and in order, while it learns and ages") {
  constexpr std::uint8_t hosts = 3;
  constexpr std::uint8_t rounds = 8;
  const auto frame = [](std::uint8_t from, std::uint8_t round) {
    return ethernet(from, static_cast<std::uint8_t>((from % hosts) + 1), 0x88B5, {round});
  };
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    BenchSwitch box{hosts, {.shuffle = seed}};
    box.core.load<Bridge>(BridgeSettings{.ageing = 2us, .stations = 4});
    for (std::uint8_t round = 0; round < rounds; ++round) {
      for (std::uint8_t host = 1; host <= hosts; ++host) box.receive(host, frame(host, round));
      box.clock.run_for(10ns * seed * (round % 2));
    }
    box.clock.run_for(1ms);

    CAPTURE(seed);
    for (std::uint8_t from = 1; from <= hosts; ++from) {
      Packets sent;
      for (std::uint8_t round = 0; round < rounds; ++round) sent.push_back(frame(from, round));
      const auto heard_at = [&](std::size_t port) {
        Packets heard = box.sent.at(port);
        std::erase_if(heard, [&](const Octets& each) { return each.at(11) != from; });
        return heard;
      };
      REQUIRE(heard_at((from % hosts) + 1U) == sent);
      REQUIRE(heard_at(from).empty());
    }
  }
}

}  // namespace
}  // namespace triode::test
