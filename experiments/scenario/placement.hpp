// Which host each worker runs on. Failures are InputErrors.
#pragma once

#include "triode/planning/topology/network.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

std::size_t worker_count(const Settings& job);

// For each job, the host of each rank. A job that names its hosts gets those. The others take, in
// turn, hosts that no job has. A job's workers can all reach each other.
std::vector<std::vector<NodeId>> place_workers(std::span<const Settings> jobs,
                                               const Network& network, std::uint64_t seed);

}  // namespace triode
