#include "triode/planning/topology/shapes.hpp"

#include <fmt/format.h>

#include <utility>

namespace triode {
namespace {

class Builder {
 public:
  explicit Builder(const TopologyDefaults& defaults) : defaults_{defaults} {}

  std::vector<NodeId> add_switches(std::string_view stem, std::size_t count) {
    std::vector<NodeId> added;
    while (added.size() < count) added.push_back(add(defaults_.switch_node, stem, added.size()));
    return added;
  }

  std::vector<NodeId> add_racks(std::string_view stem, std::size_t count, std::size_t hosts_each) {
    std::vector<NodeId> racks = add_switches(stem, count);
    for (const NodeId rack : racks) {
      for (std::size_t i = 0; i < hosts_each; ++i) {
        connect(add(defaults_.host, "h", topology_.hosts().size()), rack);
      }
    }
    return racks;
  }

  void connect(NodeId one, NodeId other) { topology_.connect(one, other, defaults_.link); }
  Topology finish() { return std::move(topology_); }

 private:
  NodeId add(Node node, std::string_view stem, std::size_t position) {
    node.name = fmt::format("{}{}", stem, position + 1);
    return topology_.add(std::move(node));
  }

  const TopologyDefaults& defaults_;
  Topology topology_;
};

}  // namespace

Topology make_star(std::size_t hosts, const TopologyDefaults& defaults) {
  Builder builder{defaults};
  builder.add_racks("s", 1, hosts);
  return builder.finish();
}

Topology make_leaf_spine(const LeafSpine& size, const TopologyDefaults& defaults) {
  Builder builder{defaults};
  const std::vector<NodeId> leaves = builder.add_racks("leaf", size.leaves, size.hosts_per_leaf);
  for (const NodeId spine : builder.add_switches("spine", size.spines)) {
    for (const NodeId leaf : leaves) builder.connect(leaf, spine);
  }
  return builder.finish();
}

Topology make_fat_tree(std::size_t k, const TopologyDefaults& defaults) {
  const std::size_t half = k / 2;
  Builder builder{defaults};
  const std::vector<NodeId> edges = builder.add_racks("edge", k * half, half);
  const std::vector<NodeId> middles = builder.add_switches("agg", k * half);
  const std::vector<NodeId> cores = builder.add_switches("core", half * half);
  for (std::size_t at = 0; at < middles.size(); ++at) {
    const std::size_t in_pod = at % half;
    for (std::size_t i = 0; i < half; ++i) builder.connect(edges[at - in_pod + i], middles[at]);
    for (std::size_t i = 0; i < half; ++i) builder.connect(middles[at], cores[(in_pod * half) + i]);
  }
  return builder.finish();
}

}  // namespace triode
