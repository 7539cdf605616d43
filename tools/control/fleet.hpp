// The running switches of one fabric, and the roles that they have.
#pragma once

#include <set>

#include "triode/emu_core/files/lock_file.hpp"
#include "triode/tools/control/requests.hpp"
#include "triode/tools/scenario/roles.hpp"

namespace triode {

class Fleet : Pinned {
 public:
  // Locks each, and asks who it is. It is an InputError if another process has one, if one is of
  // another topology, or if a switch that could hold a role is missing.
  Fleet(const Scenario& scenario, std::span<const std::filesystem::path> sockets);

  // Throws an InputError if its socket was not given.
  void require(NodeId node) const;
  // NOLINTNEXTLINE(modernize-use-nodiscard): many answers say only that it is done
  Report ask(NodeId node, const ControlRequest& request) const;

  // If the switches are those of a standing lab.
  [[nodiscard]] std::optional<std::filesystem::path> lab_folder() const;
  [[nodiscard]] std::set<JobId> jobs() const;
  [[nodiscard]] std::map<NodeId, std::string> configs_of(JobId job) const;
  [[nodiscard]] JobConfig config_at(NodeId node, JobId job) const;
  [[nodiscard]] std::optional<NodeId> root_of(JobId job) const;
  [[nodiscard]] bool is_halted(JobId job) const { return halted_.contains(job); }
  // Nothing, unless the switches' roles make two whole trees.
  [[nodiscard]] std::optional<JobRoles> roles_of(const ScenarioJob& job) const;

  // Ends all the job's roles. Its root, which must be drained, leaves a signpost with the baton.
  void park(JobId job);

  void take_role(NodeId node, JobId job, const std::string& config);
  // Tells the job's earlier roots where it is now.
  void point_signposts(JobId job, NodeId root) const;

 private:
  void enrol(const std::filesystem::path& socket);
  [[nodiscard]] std::optional<NodeId> node_at(Ipv4Address address) const;

  const Scenario& scenario_;
  std::vector<LockFile> locks_;
  std::map<NodeId, std::filesystem::path> sockets_;
  std::map<JobId, std::map<NodeId, std::string>> configs_;
  std::map<JobId, std::set<NodeId>> signposts_;
  std::map<JobId, Baton> batons_;  // of the jobs that are between roots
  std::set<JobId> halted_;
};

}  // namespace triode
