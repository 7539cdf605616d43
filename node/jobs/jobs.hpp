// The jobs that an aggregating switch is running, and the operations that add, change and remove
// them.
#pragma once

#include <set>

#include "triode/aggregation/roles/aggregate.hpp"
#include "triode/node/jobs/job_config.hpp"

namespace triode {

struct RunningJob {
  JobConfig config;
  RootAggregator& root;
  Mitigation& mitigation;
};

struct RunningRelay {
  JobConfig config;
  const Aggregate::Relay& roles;
};

// A call that throws an InputError has changed nothing.
class JobManager : Pinned {
 public:
  enum class Change : std::uint8_t { run_kept, job_replaced };

  // `memory` limits the total memory of all jobs.
  JobManager(Switch& core, const BridgeSettings& bridge, std::optional<ByteSize> memory)
      : core_{core}, program_{core.load<Aggregate>(bridge)}, memory_{memory} {}

  // From now on requests come from a recording, which cannot have code run. So the only policies of
  // the user's that they may name are those that the jobs have now.
  void begin_replay();

  // Makes the checks that do not depend on the switch's other jobs.
  void require_valid(const JobConfig& config) const;
  void add(JobConfig config);
  // Each override is "key=value". Unless only its policy changes, a root is replaced, which ends
  // its run.
  Change change(JobId id, std::span<const std::string> overrides);
  void remove(JobId id);
  // Removes a halted root, and leaves a Redirect that holds its handover state.
  HandoverState park(JobId id);

  [[nodiscard]] const JobConfig& config_of(JobId id) const;
  [[nodiscard]] RootAggregator& root(JobId id);
  [[nodiscard]] const std::map<JobId, RunningJob>& roots() const { return roots_; }
  [[nodiscard]] const std::map<JobId, RunningRelay>& relays() const { return relays_; }
  [[nodiscard]] std::map<JobId, Redirect>& redirects() { return program_.redirects(); }

 private:
  void require_memory_for(const JobConfig& config) const;
  void require_trusted(const JobConfig& config) const;
  void warn_of(const JobConfig& config) const;

  Switch& core_;
  Aggregate& program_;
  std::optional<ByteSize> memory_;
  std::optional<std::set<std::string>> trusted_policies_;  // in a replay
  std::map<JobId, RunningJob> roots_;
  std::map<JobId, RunningRelay> relays_;
};

}  // namespace triode
