// Runs a StragglerPolicy at a root: calls it, enforces the quorum, and catches its exceptions.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "triode/straggler/health.hpp"
#include "triode/straggler/policy.hpp"

namespace triode {

// Makes a policy. The function may hold the policy's library open, so it must outlive the policy.
using PolicyMaker = std::function<std::unique_ptr<StragglerPolicy>(PolicyJob& job)>;

enum class PolicyKind : std::uint8_t { wait, timer, adaptive, share, user };

struct MitigationSettings {
  PolicyKind policy = PolicyKind::wait;
  Duration timeout = std::chrono::milliseconds{10};
  // By default more than half, so that one early worker cannot make stragglers of all the rest.
  std::optional<std::size_t> quorum;
  std::size_t timer_threads = 8;
  double patience = 3;  // under `share`: how many usual micro-batches a rank may be silent for
  PolicyMaker make_user_policy;

  [[nodiscard]] bool keeps_all_gradients() const {
    return policy == PolicyKind::wait || policy == PolicyKind::share;
  }
  [[nodiscard]] std::size_t quorum_of(std::size_t workers) const {
    return policy == PolicyKind::share ? 1 : quorum.value_or((workers / 2) + 1);
  }
  // Throws an InputError if the user's policy cannot be loaded, or refuses its options.
  void try_out(std::size_t workers) const;
};

class PolicyHost : Pinned {
 public:
  // Makes the policy and destroys it again. The copy of `settings` holds its library meanwhile.
  static void try_out(const MitigationSettings& settings, std::size_t workers);

  PolicyHost(RootAggregator& root, const StragglerClassifier& health, SharedArray<RankSet> absent,
             MitigationSettings settings);

  // The root's slots have one sweep at most, so an older policy stops before a new one starts.
  void start();
  void stop();

  void on_run_start(Thread& thread);
  void on_presence(Thread& thread, const RankSet& ranks);
  bool on_contribution(Thread& thread, std::size_t slot, const Slot& block, const RankSet& ranks);
  void on_close(Thread& thread, std::size_t slot, const Slot& block);

  [[nodiscard]] const Measures& measures() const { return job_.measures_; }
  [[nodiscard]] Duration timeout() const { return job_.timeout(); }
  // Whether a block can ever close without some worker. A user's policy can close one with no
  // ageing.
  [[nodiscard]] bool may_leave_out() const {
    return job_.quorum() < job_.workers() &&
           (job_.ageing_ != Ageing::none || settings_.policy == PolicyKind::user);
  }
  // The first exception that the policy threw. A callback that throws gets its default answer.
  [[nodiscard]] const std::optional<std::string>& fault() const { return fault_; }

 private:
  friend class PolicyJob;

  [[nodiscard]] BlockStatus status_of(Thread& thread, std::size_t slot, const Slot& block) const;
  template <class Call>
  void call_policy(Thread& thread, const Call& call);
  template <class Action>
  static auto on_calling_thread(PolicyHost* host, const Action& action);
  void age_by_time(Thread& thread, std::size_t slot);
  void age_by_flag(Thread& thread, std::size_t slot);

  RootAggregator& root_;
  const StragglerClassifier& health_;
  SharedArray<RankSet> absent_;
  MitigationSettings settings_;  // before policy_, whose library its PolicyMaker may hold open
  PolicyJob job_;
  std::unique_ptr<StragglerPolicy> policy_;
  Chip timers_;
  std::optional<Duration> swept_for_;  // the time-out that the running sweeps were set up for
  std::optional<std::string> fault_;
  Thread* caller_ = nullptr;       // the thread that is in one of the policy's callbacks
  bool is_caller_ending_ = false;  // an XTXN threw, which is not the policy's fault
};

}  // namespace triode
