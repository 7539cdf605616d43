// How a rank of a job with a ring or a parameter server is set up, for its place in the network.
#pragma once

#include "triode/experiments/apps/worker_app.hpp"

namespace triode {

// The ring goes rack by rack, so that it crosses between two racks only once in each direction.
std::vector<Rank> ring_of(const ScenarioJob& job, const Topology& topology);

HostCollective::Setup host_collective_for(const Scenario& scenario, const WorkerTask& task);

}  // namespace triode
