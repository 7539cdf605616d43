// The built-in policies `wait`, `timer` and `adaptive`. They use only the public policy API.
#pragma once

#include "triode/straggler/policy.hpp"

namespace triode {

// A block closes when every worker is in it.
struct WaitPolicy final : StragglerPolicy {
  explicit WaitPolicy(PolicyJob& job) { job.set_ageing(Ageing::none); }
};

// A block also closes when it holds a quorum, and a time-out has passed with no new contribution.
struct TimerPolicy final : StragglerPolicy {
  explicit TimerPolicy(PolicyJob& job) { job.set_ageing(Ageing::by_flag); }
};

// As `timer`, but a block also closes when it holds a quorum and every worker that is not marked
// absent. Missing a block that aged marks a worker absent, and hearing from it clears the mark.
class AdaptivePolicy final : public StragglerPolicy {
 public:
  explicit AdaptivePolicy(PolicyJob& job) : job_{job} { job.set_ageing(Ageing::by_flag); }

  void on_presence(const RankSet& ranks) override { job_.mark_present(ranks); }

  Decision on_arrival(const BlockStatus& block, const RankSet& /*ranks*/) override {
    const bool lacks_only_absent =
        !block.missing.empty() && (block.missing - job_.absent()).empty();
    return lacks_only_absent ? Decision::close : Decision::keep_open;
  }

  // Other open blocks may lack only the newly absent workers. No further packet will come to close
  // them, so they are closed here.
  void on_aged(const BlockStatus& block) override {
    if (!job_.mark_absent(block)) return;
    job_.close_blocks_if([&](const RankSet& contributors, const RankSet& absent) {
      return (job_.everyone() - contributors - absent).empty();
    });
  }

 private:
  PolicyJob& job_;
};

}  // namespace triode
