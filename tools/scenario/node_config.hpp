// The config of each switch of a scenario. The simulator loads the same text that a live switch
// gets, so the two cannot drift apart.
#pragma once

#include <string>
#include <vector>

#include "triode/tools/scenario/roles.hpp"

namespace triode {

// The switches that have a link, and the jobs' servers. Each runs `aggregate`, or `lightning` if it
// has a model.
std::vector<NodeId> nodes_with_firmware(const Scenario& scenario);

// In someone else's testbed, the links and the adders are as fast as they are.
enum class Links : std::uint8_t { emulated, real };

// Its ports are those of the topology. They emulate its own side of each link, and both sides of a
// link to a host that has no firmware.
std::string node_config(const Scenario& scenario, const Roles& roles, NodeId node,
                        Links links = Links::emulated);

// The keys of the config's [[job]], at a node that has a role in it.
std::string role_config(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles,
                        NodeId node);

// A digest of the nodes, their memory, and the links, by which a switch knows its own plans.
std::string fabric_digest(const Topology& topology);

}  // namespace triode
