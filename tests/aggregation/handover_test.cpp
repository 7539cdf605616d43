// Running jobs move to other roots, partials, copiers and windows, in worlds full of faults.

#include "tests/support/check.hpp"
#include "tests/support/world.hpp"
#include "triode/emu_core/keyed_rng.hpp"

namespace triode::test {
namespace {

constexpr JobId moving_job{1};
constexpr std::size_t workers = 4;
constexpr std::array<std::uint8_t, 3> switches{the_switch, 201, 202};

JobSettings default_job() {
  return {.id = moving_job, .workers = workers, .block = 10, .window = 4};
}

// Does what `triode ctl apply` does.
class Mover {
 public:
  Mover(World& world, PolicyKind policy, std::uint64_t seed)
      : world_{world}, mitigation_{.policy = policy, .timeout = 2ms}, rng_{seed} {
    set_up({});
  }

  // Returns whether the workers had all results in time.
  bool drain(Duration patience = 1s) {
    for (int tries = 0; tries < 5000; ++tries, world_.clock.run_for(1ms)) {
      last_ = root_->halt(patience);
      if (last_.is_settled && last_.behind.empty()) return true;
    }
    return false;
  }

  void resume() { root_->resume(); }
  [[nodiscard]] std::size_t open_blocks() const { return root_->open_blocks(); }

  void move(Duration pause) {
    for (const std::uint8_t number : switches) world_.program_at(number).remove_job(moving_job);
    world_.program_at(place_).redirects()[moving_job] = {.handover = last_.handover};
    world_.clock.run_for(pause);
    set_up(last_.handover);
  }

  [[nodiscard]] const DrainStatus& last_drain() const { return last_; }

 private:
  // The two other switches stand in a chain each way, and each rank hangs from any of the three.
  void set_up(const HandoverState& handover) {
    std::vector<std::uint8_t> order{switches.begin(), switches.end()};
    if (root_ != nullptr) rng_.shuffle(order);
    place_ = order[0];
    JobSettings settings = default_job();
    if (mitigation_.policy == PolicyKind::share) settings.micro_batches = 3;
    settings.window = 1 + rng_.below(8);
    settings.gap = 1us * rng_.below(20);
    for (std::size_t rank = 0; rank < workers; ++rank) {
      settings.parents[Rank{rank}] = address_of(order[rng_.below(3)]).ip;
      settings.feeders[Rank{rank}] = address_of(order[rng_.below(3)]).ip;
    }
    for (const std::size_t level : {1U, 2U}) {
      world_.program_at(order[level])
          .add_relay(settings, address_of(order[rng_.below(level)]),
                     Uplink{address_of(order[rng_.below(level)]), 300us});
    }
    // Under `wait`, one window of history must do.
    if (mitigation_.policy == PolicyKind::wait)
      settings.memory = {*settings.window * root_slot_size(10, settings.values).bytes};
    root_ = &world_.program_at(place_).add_job(settings);
    Mitigation::install(*root_, mitigation_);
    root_->take_over(handover);
    for (const std::uint8_t number : switches) {
      for (auto& [id, redirect] : world_.program_at(number).redirects())
        redirect.root = address_of(place_).ip;
    }
  }

  World& world_;
  MitigationSettings mitigation_;
  KeyedRng rng_;
  std::uint8_t place_ = the_switch;
  RootAggregator* root_ = nullptr;
  DrainStatus last_;
};

WorldPlan three_switches(std::uint64_t seed) {
  return {.seed = seed, .partials = {{.number = 201}, {.number = 202}}, .roots_move = true};
}

void add_workers(World& world, HostPlan plan) {
  for (std::size_t rank = 0; rank < workers; ++rank) {
    plan.rank = Rank{rank};
    world.add_host(plan);
  }
}

TEST_CASE("a job that shares work moves between its steps, and loses no ticket") {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    KeyedRng rng{seed};
    WorldPlan plan = three_switches(seed);
    plan.loss = plan.duplication = plan.reordering = seed % 2 == 0 ? 0 : 0.05;
    plan.timing = seed % 4 < 2 ? Timing::fast : Timing::chip;
    plan.is_shuffled = seed % 5 == 0;
    World world{plan};
    Mover mover{world, PolicyKind::share, seed};
    add_workers(world, {.steps = 20, .tensor_lengths = {300}});
    while (!std::ranges::all_of(world.hosts(), &VirtualHost::has_joined)) world.clock.run_for(1ms);
    const bool has_death = seed % 3 == 0;
    for (int turn = 0; turn < 6; ++turn) {
      world.clock.run_for(100us * rng.below(100));
      if (has_death && turn == 3) world.host(0).crash();
      REQUIRE(mover.drain());
      rng.below(4) == 0 ? mover.resume() : mover.move(100us * rng.below(50));
    }
    world.run();
    std::size_t computed = 0;
    for (const VirtualHost& host : world.hosts()) {
      computed += host.sharing->computed;
      if (host.has_crashed()) continue;
      const auto& failure = host.failure();
      REQUIRE_MESSAGE(host.is_done(), (failure ? failure->what() : std::string{"it hangs"}));
      CHECK(host.sharing->model == SharingCaller::model_after(20, 300, 3 * workers));
    }
    if (plan.loss == 0 && !has_death) CHECK(computed == workers * 20 * 3);
  }
}

TEST_CASE("through any number of moves, no result is wrong, lost or made twice") {
  std::size_t moves_in_mid_run = 0;
  for (std::uint64_t seed = 1; seed <= 120; ++seed) {
    CAPTURE(seed);
    KeyedRng rng{seed};
    WorldPlan plan = three_switches(seed);
    plan.loss = seed % 2 == 0 ? 0 : 0.05;
    plan.duplication = plan.reordering = seed % 3 == 0 ? 0.05 : 0;
    plan.timing = seed % 4 < 2 ? Timing::fast : Timing::chip;
    plan.is_shuffled = seed % 5 == 0;
    World world{plan};
    Mover mover{world, static_cast<PolicyKind>(rng.below(3)), seed};
    add_workers(world,
                {.steps = 12, .tensor_lengths = {300, 25}, .compute = 200us * rng.below(10)});

    // One world in seven is moved while its workers are still joining.
    for (int tries = 0; seed % 7 != 0 && !world.host(0).has_joined() && tries < 5000; ++tries)
      world.clock.run_for(1ms);
    for (int turn = 0; turn < 6; ++turn) {
      world.clock.run_for(100us * rng.below(100));
      REQUIRE(mover.drain());
      if (rng.below(4) == 0) {
        mover.resume();
        continue;
      }
      moves_in_mid_run +=
          mover.last_drain().handover.next_seq > 0 && !world.host(0).is_done() ? 1U : 0U;
      mover.move(100us * rng.below(50));
    }
    world.run();
    for (const VirtualHost& host : world.hosts()) {
      const auto& failure = host.failure();
      REQUIRE_MESSAGE(host.is_done(), (failure ? failure->what() : std::string{"it hangs"}));
      CHECK(host.finished.size() == 24);
    }
    CHECK(world.violations() == std::vector<std::string>{});
  }
  CHECK(moves_in_mid_run > 200);
}

TEST_CASE("a worker that was frozen between two calls for a whole move finds its way") {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    World world{three_switches(seed)};
    Mover mover{world, PolicyKind::wait, seed};
    add_workers(world, {.steps = 4, .compute = 500ms});
    world.clock.run_for(700ms);
    world.host(2).freeze_for(100ms);
    REQUIRE(mover.drain(20ms));
    CHECK(mover.last_drain().silent == RankSet{Rank{2}});
    mover.move(1ms);
    world.run();
    CHECK(std::ranges::all_of(world.hosts(), &VirtualHost::is_done));
    CHECK(world.violations().empty());
  }
}

TEST_CASE("the next root sums the blocks that were open while every worker was frozen") {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    World world{three_switches(seed)};
    Mover mover{world, PolicyKind::wait, seed};
    add_workers(world, {.steps = 4, .compute = 500ms});
    world.clock.run_for(700ms);
    world.host(3).freeze_for(900ms);
    world.clock.run_for(600ms);
    for (std::size_t rank = 0; rank < 3; ++rank) world.host(rank).freeze_for(200ms);
    REQUIRE(mover.open_blocks() > 0);
    REQUIRE(mover.drain(20ms));
    CHECK(mover.last_drain().silent == RankSet::first(workers));
    CHECK(!mover.last_drain().abandons_blocks);
    mover.move(1ms);
    world.run();
    CHECK(std::ranges::all_of(world.hosts(), &VirtualHost::is_done));
    CHECK(world.violations().empty());
  }
}

TEST_CASE(
    "a block that waits for a dead worker keeps a job from moving, and a halt from hanging it") {
  World world{three_switches(1)};
  Mover mover{world, PolicyKind::wait, 1};
  add_workers(world, {.steps = 100, .compute = 10ms, .deadline = 8s});
  world.clock.run_for(200ms);
  world.host(3).crash();
  world.clock.run_for(50ms);
  CHECK(!mover.drain());
  CHECK(mover.last_drain().behind == RankSet::first(3));
  world.run();
  check_mentions(present(world.host(0).failure()).what(), "halted job 1 for a new plan");
}

}  // namespace
}  // namespace triode::test
