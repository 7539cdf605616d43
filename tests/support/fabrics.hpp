// Small networks for the planners.
#pragma once

#include <string>

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/planning/planner.hpp"

namespace triode::test {

inline constexpr std::uint64_t slot_bytes = 1000;

constexpr BitRate gigabits(std::uint64_t count) { return {count * 1'000'000'000}; }

// Its packets take 1 us at 10 Gbit/s.
inline planning::Job job_on(std::vector<NodeId> workers, std::optional<NodeId> server,
                            std::uint64_t blocks) {
  return {.workers = std::move(workers),
          .server = server,
          .blocks = blocks,
          .packet = {1250},
          .stream = {1250 * blocks},
          .at_partial = {slot_bytes},
          .at_root = {2 * slot_bytes}};
}

inline NodeId add_node(Topology& topology, Node node, std::optional<NodeId> above,
                       const LinkSettings& link) {
  if (node.name.empty()) node.name = "n" + std::to_string(topology.size());
  const NodeId id = topology.add(std::move(node));
  if (above) topology.connect(id, *above, link);
  return id;
}

// Connected, with a few cycles, and a host on some switch for each of `hosts`.
inline Topology random_graph(KeyedRng& rng, std::size_t switches, std::size_t hosts) {
  Topology topology;
  const LinkSettings link{.rate = gigabits(10)};
  for (std::size_t k = 0; k < switches; ++k) {
    const NodeId node = add_node(topology, {.is_switch = true},
                                 k > 0 ? std::optional{NodeId{rng.below(k)}} : std::nullopt, link);
    const NodeId other{rng.below(k + 1)};
    if (other != node && !topology.cable_between(node, other)) topology.connect(node, other, link);
  }
  for (std::size_t k = 0; k < hosts; ++k) add_node(topology, {}, NodeId{rng.below(switches)}, link);
  return topology;
}

}  // namespace triode::test
