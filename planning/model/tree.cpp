#include "triode/planning/model/tree.hpp"

#include <algorithm>
#include <utility>

namespace triode::planning {
namespace {

std::size_t depth_of(NodeId node, const Tree& tree) {
  std::size_t depth = 0;
  for (; node != tree.root; node = tree.relays.at(node)) ++depth;
  return depth;
}

}  // namespace

Tree Tree::flat(NodeId root, std::size_t workers) {
  return {.root = root, .parents = std::vector(workers, root)};
}

Tree Tree::two_level(NodeId root, std::vector<NodeId> parents) {
  Tree tree{.root = root, .parents = std::move(parents)};
  for (const NodeId parent : tree.parents) {
    if (parent != root) tree.relays.try_emplace(parent, root);
  }
  return tree;
}

Tree Tree::along_routes(const Network& network, std::span<const NodeId> workers, NodeId root,
                        const std::set<NodeId>& able) {
  const auto next_after = [&](NodeId from) {
    for (const Topology::LinkEnd& hop : network.path(from, root)) {
      if (able.contains(hop.peer)) return hop.peer;
    }
    return root;
  };
  Tree tree{.root = root};
  for (const NodeId worker : workers) {
    for (NodeId node = tree.parents.emplace_back(next_after(worker)); node != root;) {
      node = tree.relays[node] = next_after(node);
    }
  }
  return tree;
}

bool Tree::is_valid(std::size_t max_levels) const {
  std::set<NodeId> used;
  for (NodeId node : parents) {
    for (std::size_t level = 0; node != root; ++level, node = relays.at(node)) {
      if (level == max_levels || !relays.contains(node)) return false;
      used.insert(node);
    }
  }
  return used.size() == relays.size();
}

std::size_t Tree::levels() const {
  std::size_t max = 0;
  for (const auto& [relay, parent] : relays) max = std::max(max, depth_of(relay, *this));
  return max;
}

std::size_t Tree::children_of(NodeId node) const {
  const auto is_child = [&](const auto& relay) { return relay.second == node; };
  return static_cast<std::size_t>(std::ranges::count(parents, node) +
                                  std::ranges::count_if(relays, is_child));
}

void Tree::splice_out(NodeId relay) {
  const NodeId above = relays.extract(relay).mapped();
  std::ranges::replace(parents, relay, above);
  for (auto& [child, parent] : relays) {
    if (parent == relay) parent = above;
  }
}

void Tree::limit_levels(std::size_t max) {
  while (levels() > max) {
    const auto is_one_too_deep = [&](const auto& relay) {
      return depth_of(relay.first, *this) == max + 1;
    };
    const NodeId above = std::exchange(std::ranges::find_if(relays, is_one_too_deep)->second, root);
    for (NodeId node = above; node != root && children_of(node) == 0;) {
      node = relays.extract(node).mapped();
    }
  }
}

}  // namespace triode::planning
