#include "triode/straggler/policy_host.hpp"

#include <fmt/format.h>

#include <utility>

#include "triode/chip/loader/option_reader.hpp"
#include "triode/chip/loader/shared_library.hpp"
#include "triode/packet_threads/engine/thread_context.hpp"

namespace triode {
namespace {

constexpr int sweeps_in_a_timeout = 4;

}  // namespace

PolicyMaker policy_from_library(std::filesystem::path library, Settings options) {
  return [path = std::move(library), options = std::move(options),
          loaded = std::shared_ptr<SharedLibrary>{}](PolicyJob& job) mutable {
    if (!loaded) loaded = std::make_shared<SharedLibrary>(path);
    const auto& point = loaded->entry<entry::PolicyPoint>(
        "triode_policy_v1",
        "this holds no policy; end its source with TRIODE_POLICY(\"name\", Class)");
    std::unique_ptr<StragglerPolicy> policy;
    loaded->start_with(options, [&](const Options& given) { policy = point.make(job, given); });
    return policy;
  };
}

void PolicyHost::try_out(const PolicyMaker& make, std::size_t workers, const Terms& terms) {
  PolicyJob job{RankSet::first(workers), terms.quorum, terms.timeout};
  PolicyMaker{make}(job).reset();
}

PolicyHost::PolicyHost(Root& root, const Health& health, PolicyMaker make, const Terms& terms)
    : root_{root},
      health_{health},
      timer_threads_{terms.timer_threads},
      make_{std::move(make)},
      job_{root.everyone(), terms.quorum, terms.timeout},
      policy_{make_(job_)},
      timers_{root.chip().section("policy")} {}

void PolicyHost::start() {
  timers_.close();
  swept_for_ = job_.timeout();
  timers_.sweep(root_.slots(),
                {.period = job_.timeout() / sweeps_in_a_timeout, .threads = timer_threads_},
                [this](Thread& thread, std::size_t slot) { sweep(thread, slot); });
}

void PolicyHost::stop() {
  timers_.close();
  swept_for_.reset();
}

// An exception must not reach the root, whose thread may be in the middle of a block.
template <class Call>
void PolicyHost::consult(const Call& call) {
  try {
    call(*policy_);
  } catch (...) {
    if (!fault_) fault_ = Fault::of_current_exception().cause;
  }
  // Blocks age by their own times, so the sweeps need follow the time-out only roughly.
  if (swept_for_ && 4 * std::chrono::abs(job_.timeout() - *swept_for_) > *swept_for_) start();
}

BlockStatus PolicyHost::status_of(Thread& thread, std::size_t slot, const Slot& block) const {
  const auto [first, last] = health_.first_and_last_arrival(thread, slot, block);
  const Time now = thread.now();
  return {.generation = block.block.generation,
          .index = block.block.index,
          .contributors = block.contributors,
          .missing = job_.everyone() - block.contributors,
          .now = now,
          .age = now - first,
          .idle = now - last,
          .has_aged = now - last >= job_.timeout()};
}

void PolicyHost::on_run_start() {
  consult([](StragglerPolicy& policy) { policy.on_run_start(); });
}

void PolicyHost::on_presence(const RankSet& ranks) {
  consult([&](StragglerPolicy& policy) { policy.on_presence(ranks); });
}

bool PolicyHost::on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                                 const RankSet& ranks) {
  const BlockStatus status = status_of(thread, slot, block);
  Decision decision = Decision::keep_open;
  consult([&](StragglerPolicy& policy) { decision = policy.on_arrival(status, ranks); });
  return decision == Decision::close && block.contributors.size() >= job_.quorum();
}

void PolicyHost::on_close(Thread& thread, std::size_t slot, const Slot& block) {
  const BlockStatus status = status_of(thread, slot, block);
  consult([&](StragglerPolicy& policy) { policy.on_close(status); });
}

void PolicyHost::sweep(Thread& thread, std::size_t slot) {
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
    consult([&](StragglerPolicy& policy) { closes = policy.on_sweep(status) == Decision::close; });
  }
  if (!closes) return;
  root_.close_if(thread, slot, [&](const Slot& block) {
    return block.run == seen->run && block.block == seen->block;
  });
}

}  // namespace triode
