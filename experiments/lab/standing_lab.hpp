// A testbed that stays up between commands. A keeper process holds it, so it goes however that
// process does. The keeper's lock, and what the other commands need to know, are in a folder.
#pragma once

#include "triode/experiments/lab/testbed.hpp"

namespace triode {

// What `lab up` prints, and what the other commands read from the lab's folder.
struct LabDescription {
  struct LabNode {
    std::string name, kind, address, namespace_;
    TRIODE_JSON_FIELDS(name, kind, address, namespace_)
  };
  struct LabJob {
    JobId id;
    std::string root, address, control;
    std::vector<std::string> hosts;
    TRIODE_JSON_FIELDS(id, root, address, control, hosts)
  };

  std::string name, folder;
  std::size_t mtu = 0;
  std::vector<LabNode> nodes;
  std::vector<LabJob> jobs;
  TRIODE_JSON_FIELDS(name, folder, mtu, nodes, jobs)
};

struct LabDownReport {
  std::string name;
  NamedValues<SwitchReport> switches;
  Omittable<std::string> error;
  TRIODE_JSON_FIELDS(name, switches, error)
};

class PersistentLab {
 public:
  static constexpr const char* default_name = "lab";
  // Throws an InputError for a bad name. Later failures are RunErrors.
  explicit PersistentLab(const std::string& name);

  // Returns the nodes and the jobs, once the switches are ready. The process must have one thread.
  [[nodiscard]] LabDescription bring_up(const Scenario& scenario, const Roles& roles,
                                        LabOptions options) const;
  // Becomes the command, inside the node.
  [[noreturn]] void execute(const std::string& node, std::vector<std::string> words) const;
  // Also ends whatever runs in the nodes. Returns the switches' reports.
  [[nodiscard]] LabDownReport take_down() const;

  // Updates the lab's description, so that `exec` exports the jobs and roots of a new plan.
  static void note_new_roles(const std::filesystem::path& folder, const Scenario& scenario,
                             const Roles& roles);

 private:
  void keep(const Scenario& scenario, const Roles& roles, const LabOptions& options,
            Descriptor& answer) const;
  // Waits until the keeper is told to end. Returns, in words, which switches have died meanwhile.
  std::string attend(const Scenario& scenario, Testbed& testbed, const SignalGuard& signals) const;
  [[nodiscard]] LabDescription describe(const Scenario& scenario, const Roles& roles,
                                        const Testbed& testbed) const;
  [[nodiscard]] pid_t keeper() const;
  // A `triode lab` command, as the user would type it for this lab.
  [[nodiscard]] std::string command(std::string_view verb) const;

  std::string name_;
  std::filesystem::path folder_;
  std::filesystem::path lock_;
};

}  // namespace triode
