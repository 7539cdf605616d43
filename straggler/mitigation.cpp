#include "triode/straggler/mitigation.hpp"

#include <utility>

namespace triode {

const Mitigation& Mitigation::install(Chip& chip, Root& root, const MitigationSettings& settings) {
  auto mitigation = std::make_unique<Mitigation>(chip, root, settings);
  const Mitigation& installed = *mitigation;
  root.set_policy(std::move(mitigation));
  return installed;
}

Mitigation::Mitigation(Chip& chip, Root& root, const MitigationSettings& settings)
    : root_{root},
      settings_{settings},
      quorum_{settings.quorum_of(root.job().workers)},
      health_{chip, root, settings.timeout} {
  if (!ages()) return;
  chip.sweep(root.slots(), {.period = settings.timeout, .threads = settings.timer_threads},
             [this](Thread& thread, std::size_t slot) { age(thread, slot); });
}

bool Mitigation::ages() const {
  return settings_.policy != PolicyKind::wait && quorum_ < root_.job().workers;
}

Duration Mitigation::timeout() const { return ages() ? settings_.timeout : Duration{}; }

void Mitigation::age(Thread& thread, std::size_t slot) {
  const auto aged = root_.close_if(thread, slot, [&](Slot& block) {
    const bool was_referenced = block.referenced;
    block.referenced = false;
    block.dormant = block.contributors.size() < quorum_;
    return !was_referenced && !block.dormant;
  });
  if (aged && adapts() && root_.is_running(thread, aged->run)) {
    stop_waiting_for(thread, root_.everyone() - aged->contributors);
  }
}

// The blocks that are open now will get no further packet to make them ask may_close().
void Mitigation::stop_waiting_for(Thread& thread, const RankSet& stragglers) {
  const RankSet before = thread.update(
      absent_, 0, [&](RankSet& absent) { return std::exchange(absent, absent | stragglers); });
  if ((stragglers - before).empty()) return;
  for (std::size_t slot = 0; slot < root_.slots().capacity(); ++slot) {
    const RankSet absent = thread.read(absent_, 0);
    root_.close_if(thread, slot,
                   [&](const Slot& block) { return suffices(block.contributors, absent); });
  }
}

bool Mitigation::suffices(const RankSet& contributors, const RankSet& absent) const {
  return (root_.everyone() - absent - contributors).empty() && contributors.size() >= quorum_;
}

void Mitigation::on_run_start(Thread& thread) { thread.write(absent_, 0, {}); }

void Mitigation::on_presence(Thread& thread, const RankSet& ranks) {
  if (adapts()) thread.update(absent_, 0, [&](RankSet& absent) { absent = absent - ranks; });
}

bool Mitigation::may_close(Thread& thread, const RankSet& contributors) {
  return adapts() && suffices(contributors, thread.read(absent_, 0));
}

void Mitigation::on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                                 const RankSet& ranks) {
  health_.on_contribution(thread, slot, block, ranks);
}

void Mitigation::on_close(Thread& thread, std::size_t slot, const Slot& block) {
  health_.on_close(thread, slot, block);
}

}  // namespace triode
