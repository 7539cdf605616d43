// A saved plan. It also holds the network and the jobs, so that a switch needs no other file.
// docs/planning/plans.md describes the format.
#pragma once

#include "triode/experiments/scenario/roles.hpp"

namespace triode {

struct ScenarioPlan;

// Failures are InputErrors, which give the file and the line.
class PlanFile {
 public:
  static constexpr std::size_t version = 1;

  static std::string text_of(const ScenarioPlan& planned);

  explicit PlanFile(const std::filesystem::path& path);

  // The scenario that the plan was made for. A job's custom policy is loaded.
  [[nodiscard]] Scenario scenario() const;
  // The plan's roles for the scenario's jobs. Refuses a different topology, different jobs or
  // hosts, and overbooked memory.
  Roles roles_in(const Scenario& scenario, std::vector<std::string>& warnings) const;
  // The roles of only those jobs that the scenario also has, on the same hosts.
  [[nodiscard]] Roles shared_roles_in(const Scenario& scenario) const;
  [[nodiscard]] std::set<JobId> jobs() const;

 private:
  // Throws if the topology differs. Returns whether the link delays and aggregation speeds match
  // too, as the plan's predictions depend on them.
  [[nodiscard]] bool require_same_fabric(const Topology& topology) const;

  std::string name_;
  Settings file_;
};

}  // namespace triode
