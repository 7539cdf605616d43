// A scenario's [[model]] and [[request]] tables. Failures are InputErrors.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

// A switch that has a model runs `lightning`, and so this marks it as one that does not aggregate.
std::vector<PlacedModel> read_placed_models(const Settings& file, Topology& topology);

// Adds the requests, and their plan, to a scenario that has its network, its models and its jobs.
void read_requests(Scenario& scenario);

// The size of the largest IP packet among the requests and their results.
std::size_t max_packet_of(const NetworkComputing& computing);

}  // namespace triode
