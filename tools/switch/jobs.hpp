#pragma once

#include <map>
#include <span>
#include <string>

#include "triode/aggregation/roles/aggregate.hpp"
#include "triode/tools/switch/config.hpp"

namespace triode {

struct RunningJob {
  JobConfig config;
  const Root& root;
  Mitigation& mitigation;
};

struct RunningPartial {
  JobConfig config;
  const Partial& partial;
};

// The jobs of a switch that aggregates. A call that throws an InputError has changed nothing.
class Jobs : Pinned {
 public:
  enum class Change : std::uint8_t { run_kept, job_replaced };

  Jobs(Switch& core, const BridgeSettings& bridge)
      : core_{core}, program_{core.load<Aggregate>(bridge)} {}

  void add(const JobConfig& config);
  // Takes "key=value". A root is replaced, which ends its run, unless only its policy changes.
  Change change(JobId id, std::span<const std::string> overrides);
  void remove(JobId id);

  [[nodiscard]] const JobConfig& config_of(JobId id) const;
  [[nodiscard]] const std::map<JobId, RunningJob>& roots() const { return roots_; }
  [[nodiscard]] const std::map<JobId, RunningPartial>& partials() const { return partials_; }

 private:
  void require_sound(const JobConfig& config) const;
  void warn_of(const JobConfig& config) const;

  Switch& core_;
  Aggregate& program_;
  std::map<JobId, RunningJob> roots_;
  std::map<JobId, RunningPartial> partials_;
};

}  // namespace triode
