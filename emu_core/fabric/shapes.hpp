// The usual topologies. Hosts are h1, h2, ..., rack by rack, and a rack's hosts have its first
// ports.
#pragma once

#include "triode/emu_core/fabric/topology.hpp"

namespace triode {

// What every node and cable is made from.
struct Pattern {
  Node host;
  Node box{.is_switch = true};
  LinkSettings link;
};

struct LeafSpine {
  std::size_t leaves;
  std::size_t spines;
  std::size_t hosts_per_leaf;
};

// The switch is s1.
Topology make_star(std::size_t hosts, const Pattern& pattern);
// The switches are leaf1, ..., and spine1, ...
Topology make_leaf_spine(const LeafSpine& size, const Pattern& pattern);
// Al-Fares et al.'s, for an even k: k^3 / 4 hosts, under edge1, ..., agg1, ..., and core1, ...
Topology make_fat_tree(std::size_t k, const Pattern& pattern);

}  // namespace triode
