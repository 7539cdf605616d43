// The config of each switch of a scenario. The simulator loads the same text that a live switch
// gets, so the two cannot drift apart.
#pragma once

#include "triode/experiments/scenario/roles.hpp"

namespace triode {

// The switches that have a link, and the jobs' servers. Each runs `aggregate`, or `lightning` if it
// has a model.
std::vector<NodeId> nodes_with_firmware(const Scenario& scenario);

// Whether the switch emulates the scenario's rates and delays. On a user's own testbed it does not.
enum class Links : std::uint8_t { emulated, real };

// Its ports are those of the topology. They emulate its own side of each link, and both sides of a
// link to a host that has no firmware.
std::string node_config(const Scenario& scenario, const Roles& roles, NodeId node,
                        Links links = Links::emulated);

// The keys of the config's [[job]], at a node that has a role in it.
std::string role_config(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles,
                        NodeId node);

// The config's `switch.seed`.
std::uint64_t seed_of(const Scenario& scenario, NodeId node);

// A digest of the nodes, their memory, and the links, by which a switch refuses another network's
// plan.
std::string fabric_digest(const Topology& topology);

}  // namespace triode
