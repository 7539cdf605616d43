#include "triode/aggregation/worker/failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

using Cause = WorkerError::Cause;

std::string root_of(const WorkerSetup& setup) {
  return fmt::format("{}:{}", to_string(setup.root), setup.udp_port);
}

}  // namespace

WorkerError no_switch(const WorkerSetup& setup) {
  return {Cause::no_switch,
          fmt::format("no switch answered at {} within {}; check that `triode run` is running with "
                      "that address and a job, and that ping reaches it",
                      root_of(setup), to_string(setup.deadline))};
}

WorkerError silent_switch(const WorkerSetup& setup, Duration silence) {
  return {Cause::no_switch,
          fmt::format("the switch at {} has not answered for {}; check that it is still running, "
                      "and that the path to it carries packets of {} bytes",
                      root_of(setup), to_string(silence), setup.mtu)};
}

WorkerError refused(const WorkerSetup& setup, const Message& message, const Refusal& refusal) {
  const std::string root = root_of(setup);
  const std::uint32_t job = setup.job.value();
  switch (refusal.reason) {
    case Refusal::Reason::unknown_job:
      return {Cause::refused, fmt::format("the switch at {} has no job {} on that port; it was "
                                          "never added, or has been removed",
                                          root, job)};
    case Refusal::Reason::plain_job:
      return {
          Cause::refused,
          fmt::format(
              "job {} has the plain format, which is for scripts; workers need format = \"full\"",
              job)};
    case Refusal::Reason::unknown_rank:
      return {Cause::refused,
              fmt::format("job {} has no rank {}; its {} workers are ranks 0 to {}", job,
                          setup.rank.value(), refusal.expected, refusal.expected - 1)};
    case Refusal::Reason::block_too_large:
      return {Cause::refused,
              fmt::format("job {} has blocks of {} values, but the MTU between this worker and the "
                          "switch allows {}; raise it on every link of the path, or leave `block` "
                          "out of the job",
                          job, refusal.expected, refusal.got)};
    case Refusal::Reason::no_run:
      return {Cause::switch_restarted,
              fmt::format("the switch at {} has restarted, or had the job replaced, and lost the "
                          "run; start all ranks again",
                          root)};
    case Refusal::Reason::other_run:
      return {Cause::run_replaced, fmt::format("other workers have started a new run of job {}; "
                                               "give jobs that run at once different ids",
                                               job)};
    case Refusal::Reason::job_in_use:
      return {Cause::refused,
              fmt::format("job {} at {} is in use: the workers of an earlier launch are still "
                          "running; end them first, or give this launch a job of its own",
                          job, root)};
    case Refusal::Reason::job_shares_work:
      return {Cause::refused,
              fmt::format("job {} has the policy `share`, so its workers must draw tickets", job)};
    case Refusal::Reason::rank_in_use:
      return {Cause::rank_clash,
              fmt::format("rank {} of job {} is still running; end that worker first, or give this "
                          "one the rank of a worker that has died",
                          setup.rank.value(), job)};
    case Refusal::Reason::rank_taken_over:
      return {Cause::rank_clash,
              fmt::format("a new worker has taken over rank {} of job {}, as this one did not "
                          "answer for a second",
                          setup.rank.value(), job)};
    case Refusal::Reason::state_lost:
      return {Cause::missing_ranks,
              fmt::format("no rank of job {} that still runs has the training state; start all its "
                          "ranks again",
                          job)};
    case Refusal::Reason::not_the_root: {
      const auto parent = network_order(static_cast<std::uint32_t>(refusal.expected));
      return {Cause::refused,
              fmt::format("the switch at {} is only a partial of job {}, whose parent is {}; give "
                          "workers the address of the root",
                          root, job, to_string(std::bit_cast<Ipv4Address>(parent)))};
    }
    case Refusal::Reason::length_mismatch:
      return length_mismatch(message.block.generation, refusal.expected, refusal.got);
  }
  return {
      Cause::refused,
      fmt::format(
          "the switch at {} refused this worker for reason {}, which a later version may explain",
          root, static_cast<unsigned>(refusal.reason))};
}

WorkerError unfinished(const WorkerSetup& setup, std::uint32_t generation,
                       const std::optional<RankSet>& missing) {
  const std::string failed =
      fmt::format("all-reduce {} did not finish within {}", generation, to_string(setup.deadline));
  if (!missing || missing->empty()) {
    return {Cause::too_slow,
            fmt::format(
                "{}, though the switch answers; raise the deadline, or check the network for loss",
                failed)};
  }
  return {Cause::missing_ranks, fmt::format("{}: missing {}; restart a rank that has died together "
                                            "with all the others, or raise the deadline",
                                            failed, to_string(*missing))};
}

WorkerError blocks_lost(const WorkerSetup& setup, std::uint32_t generation, std::size_t block,
                        std::optional<std::size_t> carried) {
  const std::string cause =
      carried ? fmt::format(
                    "the path now carries only {}; raise the MTU of its narrowest link, or "
                    "start all ranks again, so that they agree on smaller blocks",
                    packet_size(*carried))
              : "small ones do pass, so look for a link with a smaller MTU, a firewall, or heavy "
                "loss; the reports of the switches on the path count what they drop";
  return {
      Cause::missing_ranks,
      fmt::format("all-reduce {} did not finish within {}: this worker, rank {}, is the one that "
                  "is missing. Its packets of {} bytes are lost between it and the switch at "
                  "{}: {}",
                  generation, to_string(setup.deadline), setup.rank.value(), packet_size(block),
                  root_of(setup), cause)};
}

WorkerError length_mismatch(std::uint32_t generation, std::uint64_t one, std::uint64_t other) {
  return {Cause::length_mismatch,
          fmt::format("the ranks' tensors differ in length in all-reduce {}: {} values against {}; "
                      "every rank must make the same calls, in the same order",
                      generation, std::min(one, other), std::max(one, other))};
}

WorkerError other_size(const WorkerSetup& setup, std::size_t workers) {
  return {Cause::refused,
          fmt::format("job {0} has {1} workers, but this launch has {2} ranks; give the job "
                      "workers = {2}, or start {1} ranks",
                      setup.job.value(), workers, setup.workers)};
}

WorkerError still_halted(const WorkerSetup& setup) {
  return {Cause::no_switch,
          fmt::format("{} halted job {} for a new plan, and it had not resumed by the deadline of "
                      "{}; let `triode ctl apply` finish, or run it again",
                      root_of(setup), setup.job.value(), to_string(setup.deadline))};
}

WorkerError step_stalled(const WorkerSetup& setup, std::uint64_t step) {
  return {
      Cause::too_slow,
      fmt::format("step {} got no further for {}, though the switch answers; raise the deadline "
                  "above the longest micro-batch, or check the network for loss",
                  step, to_string(setup.deadline))};
}

WorkerError no_state(const WorkerSetup& setup) {
  return {
      Cause::missing_ranks,
      fmt::format("no rank sent rank {} the training state within {}; if the others have ended, "
                  "start all ranks again, and otherwise raise the deadline",
                  setup.rank.value(), to_string(setup.deadline))};
}

WorkerError too_much_lag(const WorkerSetup& setup) {
  return {Cause::too_much_lag, fmt::format("too much lag: the switch no longer has results that "
                                           "rank {} missed; give job {} more memory",
                                           setup.rank.value(), setup.job.value())};
}

}  // namespace triode
