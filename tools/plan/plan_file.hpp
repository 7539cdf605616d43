// A saved plan. It holds the network and the jobs too, so that a switch needs nothing else.
// docs/plans.md describes the format.
#pragma once

#include "triode/tools/scenario/roles.hpp"

namespace triode {

struct Planned;

// Failures are InputErrors, which give the file and the line.
class PlanFile {
 public:
  static constexpr std::size_t version = 1;

  static std::string text_of(const Planned& planned);

  explicit PlanFile(const std::filesystem::path& path);

  // What the plan was made for. A job's own policy is loaded.
  [[nodiscard]] Scenario scenario() const;
  // It refuses another topology, other jobs or hosts, and memory that is overbooked.
  Roles roles_in(const Scenario& scenario, std::vector<std::string>& warnings) const;
  // The same for those jobs that the scenario has too, on the same hosts.
  [[nodiscard]] Roles shared_roles_in(const Scenario& scenario) const;
  [[nodiscard]] std::set<JobId> jobs() const;

 private:
  // Returns whether all else that a prediction rests on is the same too.
  [[nodiscard]] bool require_same_fabric(const Topology& topology) const;

  std::string name_;
  Settings file_;
};

}  // namespace triode
