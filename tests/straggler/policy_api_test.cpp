// What docs/stragglers/custom-policy.md says of ageing, runs and absent workers.
#include "tests/support/check.hpp"
#include "tests/support/world.hpp"

namespace triode::test {
namespace {

constexpr Duration job_timeout = 10ms;
constexpr Rank late_rank{3};
constexpr std::size_t window_blocks = 8;

// What a user's policy does in its callbacks, and the blocks that they were called with.
struct PolicyScript {
  std::optional<Ageing> ageing;
  std::function<void(PolicyJob&)> when_made = [](PolicyJob&) {};
  std::function<void(PolicyJob&)> when_run_starts = [](PolicyJob&) {};
  std::function<void(PolicyJob&, const RankSet&)> when_present = [](PolicyJob&, const RankSet&) {};
  std::function<void(PolicyJob&, const BlockStatus&)> when_aged = [](PolicyJob&,
                                                                     const BlockStatus&) {};
  Decision at_arrival = Decision::keep_open;
  std::vector<BlockStatus> swept, aged, closed;
};

class ScriptedPolicy final : public StragglerPolicy {
 public:
  ScriptedPolicy(PolicyJob& job, PolicyScript& script) : job_{job}, script_{script} {
    if (script.ageing) job.set_ageing(*script.ageing);
    script.when_made(job);
  }

  void on_run_start() override { script_.when_run_starts(job_); }
  void on_presence(const RankSet& ranks) override { script_.when_present(job_, ranks); }
  Decision on_arrival(const BlockStatus& /*block*/, const RankSet& /*ranks*/) override {
    return script_.at_arrival;
  }
  Decision on_sweep(const BlockStatus& block) override {
    script_.swept.push_back(block);
    return StragglerPolicy::on_sweep(block);
  }
  void on_aged(const BlockStatus& block) override {
    script_.aged.push_back(block);
    script_.when_aged(job_, block);
  }
  void on_close(const BlockStatus& block) override { script_.closed.push_back(block); }

 private:
  PolicyJob& job_;
  PolicyScript& script_;
};

MitigationSettings settings_of(PolicyScript& script) {
  return {.policy = PolicyKind::user,
          .timeout = job_timeout,
          .timer_threads = 1,
          .make_user_policy = [&script](PolicyJob& job) {
            return std::make_unique<ScriptedPolicy>(job, script);
          }};
}

// Four workers make one call of one window. The last is late by ten time-outs.
struct ScriptedJob : World {
  explicit ScriptedJob(PolicyScript& script)
      : World{
            {.jobs = {{.job = {.id = JobId{1}, .workers = 4, .block = 10, .window = window_blocks},
                       .mitigation = settings_of(script)}}}} {}

  void launch() {
    for (VirtualHost& earlier : hosts()) earlier.crash();
    add_hosts({.tensor_lengths = {10 * window_blocks}}, [](HostPlan& plan) {
      if (plan.rank == late_rank) plan.pauses = {{0, 10 * job_timeout}};
    });
    run();
    CHECK(violations().empty());
    check_mentions(mitigation().policy().fault().value_or("no fault"), expected_fault);
  }

  std::string expected_fault = "no fault";
};

TEST_CASE("by default a policy ages blocks by time, and gets on_sweep but not on_aged") {
  PolicyScript script;
  ScriptedJob job{script};
  job.launch();
  CHECK(script.aged.empty());
  REQUIRE_FALSE(script.swept.empty());
  CHECK_FALSE(script.swept.front().has_aged);
  CHECK(script.swept.back().has_aged);
  CHECK(script.swept.back().idle >= job_timeout);
  CHECK(job.root().counters().aged_blocks == window_blocks);
}

TEST_CASE("under Ageing::by_flag a policy gets on_aged, with no times, and not on_sweep") {
  PolicyScript script{.ageing = Ageing::by_flag};
  ScriptedJob job{script};
  job.launch();
  CHECK(script.swept.empty());
  CHECK(script.aged.size() == window_blocks);
  for (const BlockStatus& block : script.aged) {
    CHECK(block.missing == RankSet{late_rank});
    CHECK(block.now == Time{});
    CHECK(block.age == Duration{});
    CHECK(block.idle == Duration{});
    CHECK_FALSE(block.has_aged);
  }
  CHECK(job.max_closing >= job_timeout);
  CHECK(job.max_closing <= 2 * job_timeout);
}

TEST_CASE("under Ageing::none only the policy's own decision closes a block early") {
  for (const Decision decision : {Decision::keep_open, Decision::close}) {
    PolicyScript script{.ageing = Ageing::none, .at_arrival = decision};
    ScriptedJob job{script};
    job.launch();
    CHECK(script.swept.empty());
    CHECK(script.aged.empty());
    CHECK(job.mitigation().timeout() ==
          job_timeout);  // so that a worker that is left out catches up
    CHECK(job.root().counters().degraded_blocks ==
          (decision == Decision::close ? window_blocks : 0));
  }
}

TEST_CASE("mark_absent says whether a rank is new, and mark_present removes it") {
  PolicyScript script{.ageing = Ageing::by_flag};
  std::vector<bool> were_new;
  script.when_aged = [&](PolicyJob& own, const BlockStatus& block) {
    were_new.push_back(own.mark_absent(block));
    CHECK(own.absent() == RankSet{late_rank});
    if (were_new.size() != 2) return;
    own.mark_present(RankSet{Rank{0}});
    CHECK(own.absent() == RankSet{late_rank});
    own.mark_present(RankSet{late_rank});
    CHECK(own.absent().empty());
  };
  ScriptedJob{script}.launch();
  CHECK(were_new == std::vector{true, false, true, false, false, false, false, false});
}

TEST_CASE("a new run has the next number and no absent workers, and old blocks mark nobody") {
  PolicyScript script{.ageing = Ageing::by_flag};
  script.when_aged = [](PolicyJob& own, const BlockStatus& block) { own.mark_absent(block); };
  ScriptedJob job{script};
  job.launch();
  const BlockStatus old_block = script.aged.at(0);
  CHECK(old_block.run == 1);

  std::size_t starts = 0;
  script.when_run_starts = [&](PolicyJob& own) {
    ++starts;
    CHECK_FALSE(own.mark_absent(old_block));
    CHECK(own.absent().empty());
  };
  job.launch();
  CHECK(starts == 1);
  CHECK(script.closed.back().run == 2);
}

TEST_CASE("a change of policy empties the set of absent workers") {
  PolicyScript first{.ageing = Ageing::by_flag};
  first.when_aged = [](PolicyJob& own, const BlockStatus& block) { own.mark_absent(block); };
  PolicyScript second;
  std::vector<RankSet> seen;
  second.when_present = [&](PolicyJob& own, const RankSet& /*ranks*/) {
    seen.push_back(own.absent());
  };
  ScriptedJob job{first};
  job.add_hosts({.steps = 2, .compute = 50ms}, [](HostPlan& plan) {
    if (plan.rank == late_rank) plan.pauses = {{0, 1s}};
  });
  while (job.host(0).finished.empty()) job.clock.run_for(1ms);
  REQUIRE_FALSE(first.aged.empty());
  job.change_job(0, settings_of(second));
  job.run();
  REQUIRE_FALSE(seen.empty());
  CHECK(seen.front().empty());
}

TEST_CASE("close_blocks_if closes the blocks that pass its test, as aged but without on_aged") {
  PolicyScript script{.ageing = Ageing::by_flag};
  script.when_aged = [&](PolicyJob& own, const BlockStatus& block) {
    own.mark_absent(block);
    own.close_blocks_if([](const RankSet&, const RankSet&) { return false; });
    CHECK(script.closed.size() == 1);
    own.close_blocks_if([](const RankSet& contributors, const RankSet& absent) {
      return contributors == RankSet::first(3) && absent == RankSet{late_rank};
    });
    CHECK(script.closed.size() == window_blocks);
  };
  ScriptedJob job{script};
  job.launch();
  CHECK(script.aged.size() == 1);
  CHECK(job.root().counters().aged_blocks == window_blocks);
}

TEST_CASE("close_blocks_if never closes a block that lacks a quorum") {
  PolicyScript script{.ageing = Ageing::none};
  script.when_present = [](PolicyJob& own, const RankSet& /*ranks*/) {
    own.close_blocks_if([](const RankSet&, const RankSet&) { return true; });
  };
  ScriptedJob job{script};
  job.launch();
  CHECK(job.root().counters().degraded_blocks > 0);
  for (const BlockStatus& block : script.closed) CHECK(block.contributors.size() >= 3);
}

TEST_CASE("the set of absent workers cannot be used from a constructor or a close test") {
  PolicyScript script{.ageing = Ageing::by_flag};
  std::string error;
  script.when_made = [&](PolicyJob& own) {
    error = error_from<std::logic_error>([&] { return own.absent(); });
  };
  script.when_aged = [](PolicyJob& own, const BlockStatus& /*block*/) {
    own.close_blocks_if([&](const RankSet&, const RankSet&) { return own.absent().empty(); });
  };
  ScriptedJob job{script};
  check_mentions(error, "only while the root calls it");
  job.expected_fault = error;
  job.launch();
  CHECK(script.aged.size() == window_blocks);
}

}  // namespace
}  // namespace triode::test
