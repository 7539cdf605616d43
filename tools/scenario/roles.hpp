// Which node does what for each job.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "triode/tools/scenario/scenario.hpp"

namespace triode {

struct JobRoles {
  // The most partials on any worker's way to the root.
  [[nodiscard]] std::size_t levels() const;

  NodeId root;
  std::map<NodeId, NodeId> partials;  // each with its parent
  std::vector<NodeId> parents;        // of the ranks
  std::size_t window = 0;
  Duration gap{};
  std::map<NodeId, ByteSize> memory;  // where it is limited
};

using Roles = std::map<JobId, JobRoles>;

// Unless the job says otherwise, its root is the most central switch with room, or else its server,
// and each rack's switch is a partial. Jobs share a switch's memory equally. Throws an InputError.
Roles default_roles(const Scenario& scenario);

}  // namespace triode
