// The config of each switch of a scenario. The simulator loads the same text that a live switch
// gets, so the two cannot drift apart.
#pragma once

#include <string>
#include <vector>

#include "triode/tools/scenario/roles.hpp"

namespace triode {

// The switches that have a link, and the servers that are roots. Each runs `aggregate`.
std::vector<NodeId> nodes_with_firmware(const Scenario& scenario, const Roles& roles);

// Its ports are those of the topology. They carry its own side of each link, and both sides of a
// link to a host that has no firmware.
std::string node_config(const Scenario& scenario, const Roles& roles, NodeId node);

}  // namespace triode
