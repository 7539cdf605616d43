// The config of each switch of a scenario. The simulator loads the same text that a live switch
// gets, so the two cannot drift apart.
#pragma once

#include "triode/experiments/scenario/roles.hpp"

namespace triode {

// The switches that have a link, and the jobs' servers.
std::vector<NodeId> nodes_with_firmware(const Scenario& scenario);

// The one that `name` names or, with none, the first job's root, the first model's switch, the
// first that has a program of the user's, or else the first. Throws an InputError.
NodeId switch_to_record(const Scenario& scenario, const Roles& roles,
                        const std::optional<std::string>& name);

// Whether the switch emulates the scenario's rates and delays. On a user's own testbed it does not.
enum class Links : std::uint8_t { emulated, real };

// Its ports are those of the topology. They emulate its own side of each link, and both sides of a
// link to a host that has no firmware.
std::string node_config(const Scenario& scenario, const Roles& roles, NodeId node,
                        Links links = Links::emulated);

// The same, as a switch reads it.
SwitchConfig load_node_config(const Scenario& scenario, const Roles& roles, NodeId node);

// The keys of the config's [[job]], at a node that has a role in it.
std::string role_config(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles,
                        NodeId node);

// The config's `switch.seed`.
std::uint64_t seed_of(const Scenario& scenario, NodeId node);

// A digest of the nodes, their memory, and the links, by which a switch refuses another network's
// plan.
std::string fabric_digest(const Topology& topology);

}  // namespace triode
