#include "triode/straggler/mitigation.hpp"

#include <utility>

namespace triode {

Mitigation& Mitigation::install(Root& root, const MitigationSettings& settings) {
  auto mitigation = std::make_unique<Mitigation>(root, settings);
  Mitigation& installed = *mitigation;
  root.set_policy(std::move(mitigation));
  return installed;
}

Mitigation::Mitigation(Root& root, const MitigationSettings& settings)
    : root_{root},
      absent_{root.chip().array<RankSet>("absent", 1)},
      health_{root},
      timers_{root.chip().section("timers")},
      own_{host_for(settings)} {
  start(settings);
}

std::shared_ptr<PolicyHost> Mitigation::host_for(const MitigationSettings& settings) {
  if (settings.policy != PolicyKind::own) return nullptr;
  return std::make_shared<PolicyHost>(root_, health_, settings.make_own,
                                      settings.terms_for(root_.job().workers));
}

void Mitigation::on_removal() {
  timers_.close();
  if (own_) own_->stop();
}

void Mitigation::change(const MitigationSettings& settings) {
  std::shared_ptr<PolicyHost> successor = host_for(settings);
  on_removal();
  root_.chip().retire(std::exchange(own_, std::move(successor)));
  root_.chip().control([&](Thread& thread) {
    thread.write(absent_, 0, {});
    // Each open block gets a whole time-out, and may have a quorum now.
    thread.scan(root_.slots(), [&](std::size_t slot) {
      thread.update(root_.slots(), slot, [](Slot& block) {
        block.referenced = true;
        block.dormant = false;
      });
    });
  });
  start(settings);
}

void Mitigation::start(const MitigationSettings& settings) {
  settings_ = settings;
  quorum_ = settings.quorum_of(root_.job().workers);
  health_.start(timers_, settings.timeout, quorum_);
  if (own_) own_->start();
  if (own_ || !ages()) return;
  timers_.sweep(root_.slots(), {.period = settings.timeout, .threads = settings.timer_threads},
                [this](Thread& thread, std::size_t slot) { age(thread, slot); });
}

bool Mitigation::ages() const {
  return settings_.policy != PolicyKind::wait && quorum_ < root_.job().workers;
}

Duration Mitigation::timeout() const { return ages() ? settings_.timeout : Duration{}; }

std::optional<std::size_t> Mitigation::quorum() const {
  return ages() ? std::optional{quorum_} : std::nullopt;
}

void Mitigation::age(Thread& thread, std::size_t slot) {
  const auto aged = root_.close_if(thread, slot, [&](Slot& block) {
    if (own_ || !ages()) return false;  // this sweep began before a change of policy
    const bool was_referenced = block.referenced;
    block.referenced = false;
    block.dormant = block.contributors.size() < quorum_;
    return !was_referenced && !block.dormant;
  });
  if (aged && adapts() && root_.is_running(thread, aged->run)) {
    stop_waiting_for(thread, root_.everyone() - aged->contributors);
  }
}

// The blocks that are open now will get no further packet to close them.
void Mitigation::stop_waiting_for(Thread& thread, const RankSet& stragglers) {
  const RankSet before = thread.update(
      absent_, 0, [&](RankSet& absent) { return std::exchange(absent, absent | stragglers); });
  if ((stragglers - before).empty()) return;
  thread.scan(root_.slots(), [&](std::size_t slot) {
    const RankSet absent = thread.read(absent_, 0);
    root_.close_if(thread, slot, [&](const Slot& block) {
      return adapts() && suffices(block.contributors, absent);
    });
  });
}

bool Mitigation::suffices(const RankSet& contributors, const RankSet& absent) const {
  return (root_.everyone() - absent - contributors).empty() && contributors.size() >= quorum_;
}

void Mitigation::on_run_start(Thread& thread) {
  thread.write(absent_, 0, {});
  if (own_) own_->on_run_start();
}

void Mitigation::on_presence(Thread& thread, const RankSet& ranks) {
  if (adapts()) thread.update(absent_, 0, [&](RankSet& absent) { absent = absent - ranks; });
  if (own_) own_->on_presence(ranks);
}

bool Mitigation::on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                                 const RankSet& ranks) {
  health_.on_contribution(thread, slot, block, ranks);
  if (own_) return own_->on_contribution(thread, slot, block, ranks);
  return adapts() && block.contributors != root_.everyone() &&
         suffices(block.contributors, thread.read(absent_, 0));
}

void Mitigation::on_close(Thread& thread, std::size_t slot, const Slot& block) {
  health_.on_close(thread, slot, block);
  if (own_) own_->on_close(thread, slot, block);
}

}  // namespace triode
