#include "triode/planning/multicast/tree_builder.hpp"

#include <algorithm>
#include <queue>

#include "triode/planning/model/indices.hpp"

namespace triode::planning {
namespace {

// A rebuild inflates each arc's cost at random by up to this share, to vary its paths.
constexpr double max_noise = 0.5;

}  // namespace

TreeBuilder::TreeBuilder(const CopyGraph& graph, KeyedRng rng)
    : graph_{graph}, rng_{rng}, vertices_(graph.budgets.size()) {
  for (std::size_t arc = 0; arc < graph.arcs.size(); ++arc) {
    vertices_[graph.arcs[arc].to].incoming.push_back(arc);
  }
  for (const std::size_t receiver : graph.receivers) vertices_[receiver].is_receiver = true;
}

std::optional<CopyTree> TreeBuilder::grow() { return finish(0); }

std::optional<CopyTree> TreeBuilder::walk(const std::vector<std::vector<double>>& flows) {
  for (const std::size_t turn : shuffled_indices(flows.size(), rng_)) {
    for (std::size_t top = top_of(graph_.receivers[turn]); top != graph_.source;) {
      const std::vector<std::size_t>& arcs = vertices_[top].incoming;
      std::vector<double> weights(arcs.size());
      std::ranges::transform(arcs, weights.begin(), [&](std::size_t arc) {
        return top_of(graph_.arcs[arc].from) == top ? 0 : flows[turn][arc];
      });
      const auto drawn = rng_.weighted(weights);
      if (!drawn || !has_room(graph_.arcs[arcs[*drawn]].from)) {
        graft(top, 0);
        break;
      }
      link(arcs[*drawn]);
      top = top_of(top);
    }
  }
  return finish(0);
}

std::optional<CopyTree> TreeBuilder::rebuild_part_of(const CopyTree& tree) {
  for (const std::size_t arc : tree.arcs) link(arc);
  const CopyGraph::Arc& centre = graph_.arcs[tree.arcs[rng_.below(tree.arcs.size())]];
  const std::size_t ancestor = rng_.below(2) == 0 ? centre.from : centre.to;
  const std::size_t depth = rng_.below(std::size_t{2} << rng_.below(6));
  const auto cut = std::ranges::partition(
      forest_, [&](std::size_t arc) { return !lies_below(graph_.arcs[arc].to, ancestor, depth); });
  for (const std::size_t arc : cut) unlink(arc);
  forest_.erase(cut.begin(), cut.end());
  prune();

  // A branch point that is on no shortest path is found only if it is added to the tree first.
  if (rng_.below(2) == 0) {
    std::size_t fork = centre.to;
    for (std::size_t steps = 1 + rng_.below(1 + depth); steps > 0; --steps) {
      const std::vector<std::size_t>& arcs = vertices_[fork].incoming;
      if (!arcs.empty()) fork = graph_.arcs[arcs[rng_.below(arcs.size())]].from;
    }
    if (top_of(fork) != graph_.source) graft(top_of(fork), 0);
  }
  return finish(max_noise * rng_.share());
}

void TreeBuilder::link(std::size_t arc) {
  vertices_[graph_.arcs[arc].to].arc_in = arc;
  ++vertices_[graph_.arcs[arc].from].children;
  forest_.push_back(arc);
  ++work_;
}

void TreeBuilder::unlink(std::size_t arc) {
  vertices_[graph_.arcs[arc].to].arc_in = none;
  --vertices_[graph_.arcs[arc].from].children;
}

bool TreeBuilder::has_room(std::size_t vertex) const {
  return vertex == graph_.source || vertices_[vertex].children < graph_.budgets[vertex];
}

std::size_t TreeBuilder::top_of(std::size_t vertex) {
  for (; vertices_[vertex].arc_in != none; ++work_)
    vertex = graph_.arcs[vertices_[vertex].arc_in].from;
  return vertex;
}

bool TreeBuilder::lies_below(std::size_t vertex, std::size_t ancestor, std::size_t steps) const {
  for (; vertex != ancestor && steps > 0 && vertices_[vertex].arc_in != none; --steps) {
    vertex = graph_.arcs[vertices_[vertex].arc_in].from;
  }
  return vertex == ancestor;
}

// Connects the subtree under `top` to the source's tree by a shortest path. Dijkstra's algorithm is
// written out, because it runs thousands of times and usually ends after a few vertices, so it
// cannot afford to initialise the whole graph. A path may pass through the top of another detached
// subtree, but not through its other vertices.
bool TreeBuilder::graft(std::size_t top, double noise) {
  using Reached = std::pair<double, std::size_t>;
  std::priority_queue<Reached, std::vector<Reached>, std::greater<>> nearest;
  vertices_[top].search = ++searches_;
  vertices_[top].distance = 0;
  nearest.emplace(0, top);
  while (!nearest.empty()) {
    auto [distance, at] = nearest.top();
    nearest.pop();
    if (distance > vertices_[at].distance) continue;
    if (top_of(at) == graph_.source) {
      for (; at != top; at = graph_.arcs[forest_.back()].to) link(vertices_[at].arc_onward);
      return true;
    }
    if (vertices_[at].arc_in != none) continue;
    work_ += vertices_[at].incoming.size();
    for (const std::size_t arc : vertices_[at].incoming) {
      const auto& [from, to, cost] = graph_.arcs[arc];
      Vertex& before = vertices_[from];
      const double further = distance + (cost * (1 + (noise * rng_.share())));
      if (!has_room(from) || (before.search == searches_ && before.distance <= further)) continue;
      before.search = searches_;
      before.distance = further;
      before.arc_onward = arc;
      nearest.emplace(further, from);
    }
  }
  return false;
}

// Drops the arcs that lead to no receiver, and any unbranched path at the top of a detached
// subtree.
void TreeBuilder::prune() {
  const auto is_dropped = [&](std::size_t arc) {
    const Vertex& upper = vertices_[graph_.arcs[arc].from];
    const Vertex& lower = vertices_[graph_.arcs[arc].to];
    const bool is_stem = graph_.arcs[arc].from != graph_.source && upper.arc_in == none &&
                         !upper.is_receiver && upper.children == 1;
    if (!is_stem && (lower.is_receiver || lower.children > 0)) return false;
    unlink(arc);
    return true;
  };
  // Arcs are mostly stored in path order, so a pass in one direction or the other drops a whole
  // path.
  while (std::erase_if(forest_, is_dropped) > 0) {
    std::ranges::reverse(forest_);
    work_ += forest_.size();
  }
}

std::optional<CopyTree> TreeBuilder::finish(double noise) {
  std::vector<std::size_t> order = graph_.receivers;
  rng_.shuffle(order);
  const bool is_whole = std::ranges::all_of(order, [&](std::size_t receiver) {
    const std::size_t top = top_of(receiver);
    return top == graph_.source || graft(top, noise);
  });
  prune();
  CopyTree tree{.arcs = std::exchange(forest_, {})};
  for (const std::size_t arc : tree.arcs) {
    tree.cost += graph_.arcs[arc].cost;
    unlink(arc);
  }
  return is_whole ? std::optional{std::move(tree)} : std::nullopt;
}

}  // namespace triode::planning
