#include "triode/straggler/policy_host.hpp"

#include <chrono>
#include <exception>
#include <stdexcept>
#include <utility>

#include "triode/packet_threads/engine/thread_context.hpp"
#include "triode/straggler/stock_policies.hpp"

namespace triode {
namespace {

constexpr int sweeps_in_a_timeout = 4;

std::unique_ptr<StragglerPolicy> make_policy(const MitigationSettings& settings, PolicyJob& job) {
  if (settings.policy == PolicyKind::user) return settings.make_user_policy(job);
  if (settings.policy == PolicyKind::adaptive) return std::make_unique<AdaptivePolicy>(job);
  if (settings.policy == PolicyKind::timer) return std::make_unique<TimerPolicy>(job);
  return std::make_unique<WaitPolicy>(job);
}

}  // namespace

void MitigationSettings::try_out(std::size_t workers) const { PolicyHost::try_out(*this, workers); }

void PolicyHost::try_out(const MitigationSettings& settings, std::size_t workers) {
  PolicyJob job{RankSet::first(workers), settings.quorum_of(workers), settings.timeout};
  make_policy(settings, job).reset();
}

PolicyHost::PolicyHost(RootAggregator& root, const StragglerClassifier& health,
                       SharedArray<RankSet> absent, MitigationSettings settings)
    : root_{root},
      health_{health},
      absent_{std::move(absent)},
      settings_{std::move(settings)},
      job_{root.everyone(), settings_.quorum_of(root.job().workers), settings_.timeout},
      policy_{make_policy(settings_, job_)},
      timers_{root.chip().section("policy")} {
  job_.host_ = this;
}

void PolicyHost::start() {
  timers_.close();
  swept_for_ = job_.timeout();
  const std::size_t threads = settings_.timer_threads;
  if (job_.ageing_ == Ageing::by_time) {
    timers_.sweep(root_.slots(),
                  {.period = job_.timeout() / sweeps_in_a_timeout, .threads = threads},
                  std::bind_front(&PolicyHost::age_by_time, this));
  } else if (job_.ageing_ == Ageing::by_flag && may_leave_out()) {
    timers_.sweep(root_.slots(), {.period = job_.timeout(), .threads = threads},
                  std::bind_front(&PolicyHost::age_by_flag, this));
  }
}

void PolicyHost::stop() {
  timers_.close();
  swept_for_.reset();
}

// An exception must not reach the root, whose thread may be in the middle of a block.
template <class Call>
void PolicyHost::call_policy(Thread& thread, const Call& call) {
  try {
    caller_ = &thread;
    call(*policy_);
  } catch (...) {
    if (std::exchange(is_caller_ending_, false)) throw;
    if (!fault_) fault_ = ThreadFault::of_current_exception().cause;
  }
  caller_ = nullptr;
  is_caller_ending_ = false;  // the policy may have caught that exception
  // Restarting the sweeps is costly, so it is done only when the time-out has changed by a quarter.
  if (swept_for_ && 4 * std::chrono::abs(job_.timeout() - *swept_for_) > *swept_for_) start();
}

// Runs `action` on the thread that is calling the policy. Other threads may call the policy while
// an XTXN suspends this one, so caller_ is restored afterwards.
template <class Action>
auto PolicyHost::on_calling_thread(PolicyHost* host, const Action& action) {
  if (host == nullptr || host->caller_ == nullptr) {
    throw std::logic_error{"a policy can use the switch's memory only while the root calls it"};
  }
  Thread& thread = *std::exchange(host->caller_, nullptr);
  try {
    auto result = action(*host, thread);
    host->caller_ = &thread;
    return result;
  } catch (...) {
    host->is_caller_ending_ = true;
    throw;
  }
}

RankSet PolicyJob::absent() {
  return PolicyHost::on_calling_thread(
      host_, [](PolicyHost& host, Thread& thread) { return thread.read(host.absent_, 0); });
}

void PolicyJob::mark_present(const RankSet& ranks) {
  PolicyHost::on_calling_thread(host_, [&](PolicyHost& host, Thread& thread) {
    return thread.update(host.absent_, 0, [&](RankSet& absent) { return absent = absent - ranks; });
  });
}

bool PolicyJob::mark_absent(const BlockStatus& block) {
  return PolicyHost::on_calling_thread(host_, [&](PolicyHost& host, Thread& thread) {
    if (!host.root_.is_running(thread, RunNumber{block.run})) return false;
    const RankSet before = thread.update(host.absent_, 0, [&](RankSet& absent) {
      return std::exchange(absent, absent | block.missing);
    });
    return !(block.missing - before).empty();
  });
}

void PolicyJob::close_blocks_if(const CloseTest& should_close) {
  std::exception_ptr thrown;  // by the test, which is the policy's own code
  PolicyHost::on_calling_thread(host_, [&](PolicyHost& host, Thread& thread) {
    thread.scan(host.root_.slots(), [&](std::size_t slot) {
      const RankSet absent = thread.read(host.absent_, 0);
      host.root_.close_if(thread, slot, [&](const Slot& block) {
        try {
          return host.swept_for_ && block.contributors.size() >= quorum_ &&
                 should_close(block.contributors, absent);
        } catch (...) {
          thrown = std::current_exception();
          return false;
        }
      });
    });
    return true;
  });
  if (thrown) std::rethrow_exception(thrown);
}

BlockStatus PolicyHost::status_of(Thread& thread, std::size_t slot, const Slot& block) const {
  BlockStatus status{.run = block.run.value(),
                     .generation = block.block.generation,
                     .index = block.block.index,
                     .contributors = block.contributors,
                     .missing = job_.everyone() - block.contributors};
  if (job_.ageing_ != Ageing::by_time) return status;
  const auto [first, last] = health_.first_and_last_arrival(thread, slot, block);
  status.now = thread.now();
  status.age = status.now - first;
  status.idle = status.now - last;
  status.has_aged = status.idle >= job_.timeout();
  return status;
}

void PolicyHost::on_run_start(Thread& thread) {
  thread.write(absent_, 0, {});
  call_policy(thread, [](StragglerPolicy& policy) { policy.on_run_start(); });
}

void PolicyHost::on_presence(Thread& thread, const RankSet& ranks) {
  call_policy(thread, [&](StragglerPolicy& policy) { policy.on_presence(ranks); });
}

bool PolicyHost::on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                                 const RankSet& ranks) {
  const BlockStatus status = status_of(thread, slot, block);
  Decision decision = Decision::keep_open;
  call_policy(thread,
              [&](StragglerPolicy& policy) { decision = policy.on_arrival(status, ranks); });
  return decision == Decision::close && block.contributors.size() >= job_.quorum();
}

void PolicyHost::on_close(Thread& thread, std::size_t slot, const Slot& block) {
  const BlockStatus status = status_of(thread, slot, block);
  call_policy(thread, [&](StragglerPolicy& policy) { policy.on_close(status); });
}

void PolicyHost::age_by_flag(Thread& thread, std::size_t slot) {
  const auto aged = root_.close_if(thread, slot, [&](Slot& block) {
    if (!swept_for_) return false;  // this sweep began before a change of policy
    const bool was_referenced = block.referenced;
    block.referenced = false;
    block.dormant = block.contributors.size() < job_.quorum();
    return !was_referenced && !block.dormant;
  });
  if (!aged) return;
  const BlockStatus status = status_of(thread, slot, *aged);
  call_policy(thread, [&](StragglerPolicy& policy) { policy.on_aged(status); });
}

void PolicyHost::age_by_time(Thread& thread, std::size_t slot) {
  const auto seen = thread.update(root_.slots(), slot, [&](Slot& block) -> std::optional<Slot> {
    if (block.state != Slot::State::open) return std::nullopt;
    block.dormant = block.contributors.size() < job_.quorum();
    return block.dormant ? std::nullopt : std::optional{block};
  });
  if (!seen) return;
  bool closes = true;  // one that an ended run left behind is discarded
  if (root_.is_running(thread, seen->run)) {
    const BlockStatus status = status_of(thread, slot, *seen);
    closes = status.has_aged;
    call_policy(thread, [&](StragglerPolicy& policy) {
      closes = policy.on_sweep(status) == Decision::close;
    });
  }
  if (!closes) return;
  root_.close_if(thread, slot, [&](const Slot& block) {
    return block.run == seen->run && block.block == seen->block;
  });
}

}  // namespace triode
