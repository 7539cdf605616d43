// Generators for star, leaf-spine and fat-tree topologies. Hosts are named h1, h2, ..., rack by
// rack, and take the first ports of their rack's switch.
#pragma once

#include "triode/planning/topology/topology.hpp"

namespace triode {

// The settings that every generated host, switch and link starts with.
struct TopologyDefaults {
  Node host;
  Node switch_node{.is_switch = true};
  LinkSettings link;
};

struct LeafSpine {
  std::size_t leaves;
  std::size_t spines;
  std::size_t hosts_per_leaf;
};

// The switch is s1.
Topology make_star(std::size_t hosts, const TopologyDefaults& defaults);
// The switches are leaf1, ..., and spine1, ...
Topology make_leaf_spine(const LeafSpine& size, const TopologyDefaults& defaults);
// Al-Fares et al.'s, for an even k: k^3 / 4 hosts, under edge1, ..., agg1, ..., and core1, ...
Topology make_fat_tree(std::size_t k, const TopologyDefaults& defaults);

}  // namespace triode
