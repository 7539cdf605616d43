// A testbed that stays up between commands. A keeper process holds it, so it goes however that
// process does. The keeper's lock, and what the other commands need to know, are in a folder.
#pragma once

#include <string>
#include <vector>

#include "triode/tools/lab/testbed.hpp"

namespace triode {

class StandingLab {
 public:
  static constexpr const char* usual_name = "lab";
  // Throws an InputError for a bad name. Later failures are RunErrors.
  explicit StandingLab(const std::string& name);

  // Returns the nodes and the jobs, once the switches are ready. The process must have one thread.
  [[nodiscard]] Report bring_up(const Scenario& scenario, const Roles& roles,
                                LabOptions options) const;
  // Becomes the command, inside the node.
  [[noreturn]] void execute(const std::string& node, std::vector<std::string> words) const;
  // Also ends whatever runs in the nodes. Returns the switches' reports.
  [[nodiscard]] Report take_down() const;

  // So that `exec` names the jobs and roots of a new plan.
  static void note_new_roles(const std::filesystem::path& folder, const Scenario& scenario,
                             const Roles& roles);

 private:
  void keep(const Scenario& scenario, const Roles& roles, const LabOptions& options,
            Descriptor& answer) const;
  // Until the keeper is told to end. Returns, in words, which switches have died meanwhile.
  std::string attend(const Scenario& scenario, Testbed& testbed,
                     const Interruptions& interruptions) const;
  [[nodiscard]] Report describe(const Scenario& scenario, const Roles& roles,
                                const Testbed& testbed) const;
  [[nodiscard]] pid_t keeper() const;
  // As the user would type it for this lab.
  [[nodiscard]] std::string command(std::string_view verb) const;

  std::string name_;
  std::filesystem::path folder_;
  std::filesystem::path lock_;
};

}  // namespace triode
