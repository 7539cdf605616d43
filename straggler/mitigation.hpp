// The three policies, and the timer threads that age blocks.
//
//   wait      a block closes when every worker is in it
//   timer     or when it holds a quorum, and a time-out has passed with no new contribution
//   adaptive  or when it holds a quorum and every worker that is not marked absent. Missing a
// block that aged marks a worker absent, and hearing from it clears the mark.
//
// A policy of the user's own takes their place, through a PolicyHost.
#pragma once

#include <chrono>
#include <optional>

#include "triode/aggregation/roles/root.hpp"
#include "triode/straggler/policy_host.hpp"

namespace triode {

enum class PolicyKind : std::uint8_t { wait, timer, adaptive, own };

struct MitigationSettings {
  PolicyKind policy = PolicyKind::wait;
  Duration timeout = std::chrono::milliseconds{10};
  // By default more than half, so that one early worker cannot make stragglers of all the rest.
  std::optional<std::size_t> quorum;
  std::size_t timer_threads = 8;
  PolicyMaker make_own;

  [[nodiscard]] std::size_t quorum_of(std::size_t workers) const {
    return quorum.value_or((workers / 2) + 1);
  }
  [[nodiscard]] PolicyHost::Terms terms_for(std::size_t workers) const {
    return {.quorum = quorum_of(workers), .timeout = timeout, .timer_threads = timer_threads};
  }
  // Throws an InputError if the user's policy cannot be loaded, or refuses its options.
  void try_out(std::size_t workers) const {
    if (policy == PolicyKind::own) PolicyHost::try_out(make_own, workers, terms_for(workers));
  }
};

class Mitigation final : public Policy {
 public:
  // Makes a Mitigation the policy of the root, which owns it.
  static Mitigation& install(Root& root, const MitigationSettings& settings);

  Mitigation(Root& root, const MitigationSettings& settings);

  // The run goes on, and the new settings apply to the blocks that are open too. If this throws,
  // nothing has changed.
  void change(const MitigationSettings& settings);

  [[nodiscard]] const MitigationSettings& settings() const { return settings_; }
  [[nodiscard]] const Health& health() const { return health_; }

  // Null for a stock policy.
  [[nodiscard]] const PolicyHost* own() const { return own_.get(); }

  [[nodiscard]] Duration timeout() const override;
  [[nodiscard]] std::optional<std::size_t> quorum() const override;
  void on_removal() override;
  void on_run_start(Thread& thread) override;
  void on_presence(Thread& thread, const RankSet& ranks) override;
  bool on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                       const RankSet& ranks) override;
  void on_waiting(Thread& thread, Rank rank, const Slot& block) override {
    health_.on_waiting(thread, rank, block);
  }
  void on_close(Thread& thread, std::size_t slot, const Slot& block) override;

 private:
  std::shared_ptr<PolicyHost> host_for(const MitigationSettings& settings);
  void start(const MitigationSettings& settings);
  [[nodiscard]] bool ages() const;
  [[nodiscard]] bool adapts() const { return settings_.policy == PolicyKind::adaptive; }
  [[nodiscard]] bool suffices(const RankSet& contributors, const RankSet& absent) const;
  void age(Thread& thread, std::size_t slot);
  void stop_waiting_for(Thread& thread, const RankSet& stragglers);

  Root& root_;
  MitigationSettings settings_;
  std::size_t quorum_ = 0;
  SharedArray<RankSet> absent_;
  Health health_;
  Chip timers_;
  std::shared_ptr<PolicyHost> own_;
};

}  // namespace triode
