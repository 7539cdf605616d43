// A scenario's [topology], [[node]] and [[link]] tables. Failures are InputErrors.
#pragma once

#include "triode/planning/topology/topology.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

inline constexpr BitRate default_rate{100'000'000'000};

// A star whose size is not given has `hosts_wanted` hosts.
Topology read_topology(const Settings& file, std::size_t hosts_wanted,
                       std::vector<std::string>& warnings);

// Names go into the names of files, and into commands, so they are kept plain.
std::string parse_name(std::string_view name);

std::optional<NodeId> read_node_name(const Settings& table, std::string_view key,
                                     const Topology& topology);
NodeId host_named(const Topology& topology, std::string_view name);
std::optional<NodeId> read_host(const Settings& table, std::string_view key,
                                const Topology& topology);

}  // namespace triode
