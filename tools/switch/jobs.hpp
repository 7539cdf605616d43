#pragma once

#include <map>
#include <span>
#include <string>

#include "triode/aggregation/roles/aggregate.hpp"
#include "triode/tools/switch/config.hpp"

namespace triode {

struct RunningJob {
  JobConfig config;
  Root& root;
  Mitigation& mitigation;
};

struct RunningRelay {
  JobConfig config;
  const Aggregate::Relay& roles;
};

// The jobs of a switch that aggregates. A call that throws an InputError has changed nothing.
class Jobs : Pinned {
 public:
  enum class Change : std::uint8_t { run_kept, job_replaced };

  // Together, the jobs may have no more than `memory`.
  Jobs(Switch& core, const BridgeSettings& bridge, std::optional<ByteSize> memory)
      : core_{core}, program_{core.load<Aggregate>(bridge)}, memory_{memory} {}

  // Whatever the other jobs are.
  void require_sound(const JobConfig& config) const;
  void add(const JobConfig& config);
  // Takes "key=value". A root is replaced, which ends its run, unless only its policy changes.
  Change change(JobId id, std::span<const std::string> overrides);
  void remove(JobId id);
  // Removes a root that is halted, and leaves a signpost with its baton.
  Baton park(JobId id);

  [[nodiscard]] const JobConfig& config_of(JobId id) const;
  [[nodiscard]] Root& root(JobId id);
  [[nodiscard]] const std::map<JobId, RunningJob>& roots() const { return roots_; }
  [[nodiscard]] const std::map<JobId, RunningRelay>& relays() const { return relays_; }
  [[nodiscard]] std::map<JobId, Signpost>& signposts() { return program_.signposts(); }

 private:
  void require_memory_for(const JobConfig& config) const;
  void warn_of(const JobConfig& config) const;

  Switch& core_;
  Aggregate& program_;
  std::optional<ByteSize> memory_;
  std::map<JobId, RunningJob> roots_;
  std::map<JobId, RunningRelay> relays_;
};

}  // namespace triode
