// A client of the control sockets of all running switches in a fabric. It reads and changes their
// roles.
#pragma once

#include "triode/experiments/scenario/roles.hpp"
#include "triode/node/control/protocol.hpp"
#include "triode/platform/files/lock_file.hpp"

namespace triode {

class FabricController : Pinned {
 public:
  // Locks each socket, and asks its switch for its address and roles. Throws an InputError if
  // another process holds a lock, if a switch belongs to another topology, or if a switch that
  // could have a role is missing.
  FabricController(const Scenario& scenario, std::span<const std::filesystem::path> sockets);

  // Throws an InputError if the node's socket was not given.
  void require(NodeId node) const;
  template <class Request>
  // NOLINTNEXTLINE(modernize-use-nodiscard): many answers say only that it is done
  auto ask(NodeId node, const Request& request) const {
    try {
      return ask_switch(sockets_.at(node), request);
    } catch (const InputError& error) {
      throw InputError{fmt::format("'{}': {}", scenario_.topology().name(node), error.what())};
    }
  }

  // The lab's folder, if the switches belong to a running lab.
  [[nodiscard]] std::optional<std::filesystem::path> lab_folder() const;
  [[nodiscard]] std::set<JobId> jobs() const;
  [[nodiscard]] std::map<NodeId, std::string> configs_of(JobId job) const;
  [[nodiscard]] JobConfig config_at(NodeId node, JobId job) const;
  [[nodiscard]] std::optional<NodeId> root_of(JobId job) const;
  [[nodiscard]] bool is_halted(JobId job) const { return halted_.contains(job); }
  // The job's current roles. Empty unless they form valid trees, both up and down.
  [[nodiscard]] std::optional<JobRoles> roles_of(const ScenarioJob& job) const;

  // Removes all the job's roles. The root, which must be drained, keeps the handover state for the
  // next root.
  void park(JobId job);

  void take_role(NodeId node, JobId job, const std::string& config);
  // Gives the job's former roots the address of its current root.
  void update_redirects(JobId job, NodeId root) const;

 private:
  void add_switch(const std::filesystem::path& socket);
  [[nodiscard]] std::optional<NodeId> node_at(Ipv4Address address) const;

  const Scenario& scenario_;
  std::vector<LockFile> locks_;
  std::map<NodeId, std::filesystem::path> sockets_;
  std::map<JobId, std::map<NodeId, std::string>> configs_;
  std::map<JobId, std::set<NodeId>> redirects_;
  // For jobs that have left one root, and await the next.
  std::map<JobId, HandoverState> handovers_;
  std::set<JobId> halted_;
};

}  // namespace triode
