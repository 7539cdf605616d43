// What a root does about stragglers: it runs a policy, and keeps track of the workers' health.
#pragma once

#include <memory>
#include <optional>

#include "triode/straggler/policy_host.hpp"
#include "triode/straggler/work_sharing.hpp"

namespace triode {

class Mitigation final : public RootHooks {
 public:
  // Makes a Mitigation the hooks of the root, which owns it.
  static Mitigation& install(RootAggregator& root, const MitigationSettings& settings);

  Mitigation(RootAggregator& root, const MitigationSettings& settings);

  // The run goes on, and the new settings apply to the blocks that are open too. If this throws,
  // nothing has changed.
  void change(const MitigationSettings& settings);

  [[nodiscard]] const MitigationSettings& settings() const { return settings_; }
  [[nodiscard]] const StragglerClassifier& health() const { return health_; }

  [[nodiscard]] const PolicyHost& policy() const { return *policy_; }
  // Null, unless the job shares work.
  [[nodiscard]] const TicketLedger* ledger() const {
    return sharing_ ? &sharing_->ledger() : nullptr;
  }

  [[nodiscard]] Duration timeout() const override;
  [[nodiscard]] std::optional<std::size_t> quorum() const override;
  void on_removal() override;
  void on_run_start(Thread& thread) override { policy_->on_run_start(thread); }
  void on_presence(Thread& thread, const RankSet& ranks) override {
    policy_->on_presence(thread, ranks);
  }
  bool on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                       const RankSet& ranks) override;
  void on_waiting(Thread& thread, Rank rank, const Slot& block) override {
    health_.on_waiting(thread, rank, block);
  }
  void on_close(Thread& thread, std::size_t slot, const Slot& block) override;
  Verdict on_draw(PacketThread& thread, const ReceivedMessage& draw, RunNumber run) override {
    return sharing_ ? sharing_->on_draw(thread, draw, run) : drop("malformed");
  }
  Seal latest_seal(Thread& thread) override { return sharing_->latest_seal(thread); }
  [[nodiscard]] std::uint64_t end_of_work(RunNumber run) const override;

 private:
  void start(const MitigationSettings& settings);

  RootAggregator& root_;
  MitigationSettings settings_;
  SharedArray<RankSet> absent_;
  StragglerClassifier health_;
  std::unique_ptr<WorkSharing> sharing_;
  Chip timers_;
  std::shared_ptr<PolicyHost> policy_;
};

}  // namespace triode
