// Runs a user's StragglerPolicy at a root, and keeps it within the protocol's promises.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "triode/emu_core/files/settings.hpp"
#include "triode/straggler/health.hpp"
#include "triode/straggler/policy.hpp"

namespace triode {

// Makes a policy, which stays usable for as long as this function lives.
using PolicyMaker = std::function<std::unique_ptr<StragglerPolicy>(PolicyJob& job)>;

// The library is loaded when a policy is made, which throws an InputError.
PolicyMaker policy_from_library(std::filesystem::path library, Settings options);

class PolicyHost : Pinned {
 public:
  struct Terms {
    std::size_t quorum;
    Duration timeout;
    std::size_t timer_threads;
  };

  // Throws an InputError if a job on such terms could not have this policy.
  static void try_out(const PolicyMaker& make, std::size_t workers, const Terms& terms);

  PolicyHost(Root& root, const Health& health, PolicyMaker make, const Terms& terms);

  // The root's slots have one sweep at most, so an older policy stops before a new one starts.
  void start();
  void stop();

  void on_run_start();
  void on_presence(const RankSet& ranks);
  bool on_contribution(Thread& thread, std::size_t slot, const Slot& block, const RankSet& ranks);
  void on_close(Thread& thread, std::size_t slot, const Slot& block);

  [[nodiscard]] Duration timeout() const { return job_.timeout(); }
  // What the policy threw first. Such a call counts as if the base class had answered it.
  [[nodiscard]] const std::optional<std::string>& fault() const { return fault_; }

 private:
  BlockStatus status_of(Thread& thread, std::size_t slot, const Slot& block) const;
  template <class Call>
  void consult(const Call& call);
  void sweep(Thread& thread, std::size_t slot);

  Root& root_;
  const Health& health_;
  std::size_t timer_threads_;
  PolicyMaker make_;  // before the policy, whose code it may hold
  PolicyJob job_;
  std::unique_ptr<StragglerPolicy> policy_;
  Chip timers_;
  std::optional<Duration> swept_for_;  // the time-out, while sweeps run
  std::optional<std::string> fault_;
};

}  // namespace triode
