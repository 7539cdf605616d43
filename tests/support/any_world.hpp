// Draws jobs, networks and faults for the property tests of the protocol.
#pragma once

#include <fmt/format.h>
#include <rapidcheck.h>

#include "tests/support/world.hpp"

namespace triode::test {

inline constexpr Duration timeout = 2ms;
inline constexpr Duration deadline = 60s;

// Both ends included.
inline std::size_t pick(const char* name, std::size_t min, std::size_t max) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(min, max + 1)).as(name);
}

inline bool flip(const char* name) { return pick(name, 0, 1) == 1; }

inline double some_share(const char* name) {
  return std::array{0.0, 0.0, 0.02, 0.2}.at(pick(name, 0, 3));
}

inline WorldJob any_job(JobId id, bool history_is_short) {
  JobSettings job{.id = id, .workers = pick("workers", 1, 6), .scale = 4};
  job.values = flip("int32") ? ValueType::int32 : ValueType::float32;
  job.block = pick("block", 1, 70);
  job.window = pick("window", 1, 8);
  if (pick("multicast", 0, 4) == 4) job.group = Ipv4Address{{239, 0, 0, 1}};
  // The least that is allowed, or room for the whole run.
  job.memory = history_is_short
                   ? ByteSize{*job.window * root_slot_size(*job.block, job.values).bytes}
                   : mebibytes(16);
  return {.job = job,
          .mitigation = {.policy = static_cast<PolicyKind>(pick("policy", 0, 2)),
                         .timeout = timeout,
                         .quorum = pick("quorum", 1, job.workers),
                         .timer_threads = pick("timer threads", 1, 4)}};
}

// Two or three levels: each partial is under the root or the first partial, and each worker under
// any of them or the root.
inline WorldPlan with_partials(WorldPlan plan) {
  constexpr std::uint8_t first = 201;
  for (std::size_t left = pick("partials", 1, 3); left > 0; --left) {
    WorldPartial partial{.number = static_cast<std::uint8_t>(first + plan.partials.size()),
                         .hold = flip("holds too long") ? 3 * timeout : timeout / 4};
    if (!plan.partials.empty() && flip("third level")) partial.parent = first;
    if (flip("short of slots")) partial.slots = pick("slots", 1, 3);
    plan.partials.push_back(partial);
  }
  for (auto& [job, mitigation] : plan.jobs) {
    job.group.reset();
    for (std::size_t rank = 0; rank < job.workers; ++rank) {
      const std::size_t index = pick("parent", 0, 2 * plan.partials.size()) / 2;
      if (index < plan.partials.size())
        job.parents[Rank{rank}] = {{10, 0, 0, plan.partials[index].number}};
    }
  }
  return plan;
}

inline WorldPlan on_any_levels(const WorldPlan& plan) {
  return flip("has partials") ? with_partials(plan) : plan;
}

inline WorldPlan any_network(std::vector<WorldJob> jobs) {
  return {.seed = pick("seed", 1, 1'000'000'000),
          .jobs = std::move(jobs),
          .loss = some_share("loss"),
          .duplication = some_share("duplication"),
          .reordering = some_share("reordering"),
          .timing = flip("chip timing") ? Timing::chip : Timing::fast,
          .is_shuffled = flip("shuffled"),
          .threads = flip("few threads") ? 3U : 1600U};
}

inline HostPlan any_training(const WorldJob& job) {
  HostPlan plan{
      .job = job.job.id, .steps = pick("steps", 1, 8), .tensor_lengths = {}, .deadline = deadline};
  for (std::size_t calls = pick("calls in a step", 1, 3); calls > 0; --calls) {
    plan.tensor_lengths.push_back(pick("length", 0, 12 * job.job.block.value_or(1)));
  }
  return plan;
}

inline void with_own_habits(HostPlan& plan) {
  plan.catches_up = pick("catches up", 0, 3) != 0;
  plan.merges_datagrams = flip("merges");
  if (pick("small buffers", 0, 4) == 4) plan.early_results = plan.receive_buffer = ByteSize{1500};
  // Pauses near the time-out make timer threads race with the contributions that come just then.
  for (std::size_t pauses = pick("pauses", 0, 3); pauses > 0; --pauses) {
    plan.pauses[pick("paused step", 0, 7)] = 1us * pick("pause", 0, flip("long") ? 40'000 : 5000);
  }
}

inline void freeze_someone(World& world) {
  if (!flip("freeze")) return;
  VirtualHost& host = world.host(pick("frozen host", 0, world.hosts().size() - 1));
  const Duration duration = 1ms * pick("frozen for", 1, 100);
  world.after(100us * pick("frozen at", 0, 800), [&host, duration] { host.freeze_for(duration); });
}

// Runs until every rank has joined and the job has gone on for a while.
inline void run_into_training(World& world) {
  while (!std::ranges::all_of(world.hosts(), &VirtualHost::has_joined)) {
    world.clock.run_for(100us);
    RC_ASSERT(world.clock.now() < Time{deadline});
  }
  world.clock.run_for(10us * pick("event time", 0, 1000));
}

inline void assert_done(const VirtualHost& host) {
  const auto& failure = host.failure();
  if (failure) RC_FAIL(fmt::format("rank {}: {}", host.plan().rank.value(), failure->what()));
  RC_ASSERT(host.is_done());
}

}  // namespace triode::test
