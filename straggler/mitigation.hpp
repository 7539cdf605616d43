// The three policies, and the timer threads that age blocks.
//
//   wait      a block closes when every worker is in it
//   timer     or when it holds a quorum, and a time-out has passed with no new contribution
//   adaptive  or when it holds a quorum and every worker that is not marked absent. Missing a
//             block that aged marks a worker absent, and hearing from it clears the mark.
#pragma once

#include <chrono>
#include <optional>

#include "triode/aggregation/roles/root.hpp"
#include "triode/straggler/health.hpp"

namespace triode {

enum class PolicyKind : std::uint8_t { wait, timer, adaptive };

struct MitigationSettings {
  PolicyKind policy = PolicyKind::adaptive;
  Duration timeout = std::chrono::milliseconds{10};
  // By default more than half, so that one early worker cannot make stragglers of all the rest.
  std::optional<std::size_t> quorum;
  std::size_t timer_threads = 8;

  [[nodiscard]] std::size_t quorum_of(std::size_t workers) const {
    return quorum.value_or((workers / 2) + 1);
  }
};

class Mitigation final : public Policy {
 public:
  // Makes a Mitigation the policy of the root, which owns it.
  static Mitigation& install(Root& root, const MitigationSettings& settings);

  Mitigation(Root& root, const MitigationSettings& settings);

  // The run goes on, and the new settings apply to the blocks that are open too.
  void change(const MitigationSettings& settings);

  [[nodiscard]] const MitigationSettings& settings() const { return settings_; }
  [[nodiscard]] const Health& health() const { return health_; }

  [[nodiscard]] Duration timeout() const override;
  void on_removal() override { timers_.close(); }
  void on_run_start(Thread& thread) override;
  void on_presence(Thread& thread, const RankSet& ranks) override;
  void on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                       const RankSet& ranks) override;
  bool may_close(Thread& thread, const RankSet& contributors) override;
  void on_close(Thread& thread, std::size_t slot, const Slot& block) override;

 private:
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
};

}  // namespace triode
