#include "triode/straggler/mitigation.hpp"

#include <utility>

namespace triode {

Mitigation& Mitigation::install(RootAggregator& root, const MitigationSettings& settings) {
  auto mitigation = std::make_unique<Mitigation>(root, settings);
  Mitigation& installed = *mitigation;
  root.set_hooks(std::move(mitigation));
  return installed;
}

Mitigation::Mitigation(RootAggregator& root, const MitigationSettings& settings)
    : root_{root},
      absent_{root.chip().array<RankSet>("absent", 1)},
      health_{root},
      sharing_{root.job().shares_work() ? std::make_unique<WorkSharing>(root, health_) : nullptr},
      timers_{root.chip().section("timers")},
      policy_{std::make_shared<PolicyHost>(root_, health_, absent_, settings)} {
  start(settings);
}

void Mitigation::on_removal() {
  timers_.close();
  policy_->stop();
}

void Mitigation::change(const MitigationSettings& settings) {
  auto successor = std::make_shared<PolicyHost>(root_, health_, absent_, settings);
  on_removal();
  root_.chip().retire(std::exchange(policy_, std::move(successor)));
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
  if (sharing_) sharing_->set_patience(settings.patience);
  health_.start(timers_, settings.timeout, settings.quorum_of(root_.job().workers));
  policy_->start();
}

Duration Mitigation::timeout() const {
  return policy_->may_leave_out() ? settings_.timeout : Duration{};
}

std::optional<std::size_t> Mitigation::quorum() const {
  return policy_->may_leave_out() || sharing_
             ? std::optional{settings_.quorum_of(root_.job().workers)}
             : std::nullopt;
}

bool Mitigation::on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                                 const RankSet& ranks) {
  if (sharing_) return false;
  health_.on_contribution(thread, slot, block, ranks);
  return policy_->on_contribution(thread, slot, block, ranks);
}

void Mitigation::on_close(Thread& thread, std::size_t slot, const Slot& block) {
  if (sharing_) {
    health_.on_shared_close(thread);
    sharing_->on_close(thread, block);
    return;
  }
  health_.on_close(thread, slot, block);
  policy_->on_close(thread, slot, block);
}

std::uint64_t Mitigation::end_of_work(RunNumber run) const {
  const TicketLedger::Round round = sharing_ ? sharing_->ledger().round() : TicketLedger::Round{};
  return round.run == run ? round.end_seq : 0;
}

}  // namespace triode
