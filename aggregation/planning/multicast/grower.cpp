#include "triode/aggregation/planning/multicast/grower.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

namespace triode::planning {
namespace {

// The most by which a rebuild may misjudge an arc's cost, as a share of it.
constexpr double most_noise = 0.5;

}  // namespace

Grower::Grower(const CopyGraph& graph, Dice dice)
    : graph_{graph}, dice_{dice}, vertices_(graph.budgets.size()) {
  for (std::size_t arc = 0; arc < graph.arcs.size(); ++arc) {
    vertices_[graph.arcs[arc].to].incoming.push_back(arc);
  }
  for (const std::size_t receiver : graph.receivers) vertices_[receiver].is_receiver = true;
}

std::optional<CopyTree> Grower::grow() { return finish(0); }

std::optional<CopyTree> Grower::walk(const std::vector<std::vector<double>>& flows) {
  std::vector<std::size_t> order(flows.size());
  std::iota(order.begin(), order.end(), 0);
  dice_.shuffle(order);
  for (const std::size_t turn : order) {
    for (std::size_t top = top_of(graph_.receivers[turn]); top != graph_.source;) {
      const std::vector<std::size_t>& arcs = vertices_[top].incoming;
      std::vector<double> weights(arcs.size());
      std::ranges::transform(arcs, weights.begin(), [&](std::size_t arc) {
        return top_of(graph_.arcs[arc].from) == top ? 0 : flows[turn][arc];
      });
      const auto drawn = dice_.weighted(weights);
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

std::optional<CopyTree> Grower::rebuild_part_of(const CopyTree& tree) {
  for (const std::size_t arc : tree.arcs) link(arc);
  const CopyGraph::Arc& centre = graph_.arcs[tree.arcs[dice_.below(tree.arcs.size())]];
  const std::size_t ancestor = dice_.below(2) == 0 ? centre.from : centre.to;
  const std::size_t depth = dice_.below(std::size_t{2} << dice_.below(6));
  const auto cut = std::ranges::partition(
      forest_, [&](std::size_t arc) { return !lies_below(graph_.arcs[arc].to, ancestor, depth); });
  for (const std::size_t arc : cut) unlink(arc);
  forest_.erase(cut.begin(), cut.end());
  prune();

  // A fork that lies on no shortest path is found only if it is put in the tree first.
  if (dice_.below(2) == 0) {
    std::size_t fork = centre.to;
    for (std::size_t steps = 1 + dice_.below(1 + depth); steps > 0; --steps) {
      const std::vector<std::size_t>& arcs = vertices_[fork].incoming;
      if (!arcs.empty()) fork = graph_.arcs[arcs[dice_.below(arcs.size())]].from;
    }
    if (top_of(fork) != graph_.source) graft(top_of(fork), 0);
  }
  return finish(most_noise * dice_.share());
}

void Grower::link(std::size_t arc) {
  vertices_[graph_.arcs[arc].to].arc_in = arc;
  ++vertices_[graph_.arcs[arc].from].children;
  forest_.push_back(arc);
  ++work_;
}

void Grower::unlink(std::size_t arc) {
  vertices_[graph_.arcs[arc].to].arc_in = none;
  --vertices_[graph_.arcs[arc].from].children;
}

bool Grower::has_room(std::size_t vertex) const {
  return vertex == graph_.source || vertices_[vertex].children < graph_.budgets[vertex];
}

std::size_t Grower::top_of(std::size_t vertex) {
  for (; vertices_[vertex].arc_in != none; ++work_)
    vertex = graph_.arcs[vertices_[vertex].arc_in].from;
  return vertex;
}

bool Grower::lies_below(std::size_t vertex, std::size_t ancestor, std::size_t steps) const {
  for (; vertex != ancestor && steps > 0 && vertices_[vertex].arc_in != none; --steps) {
    vertex = graph_.arcs[vertices_[vertex].arc_in].from;
  }
  return vertex == ancestor;
}

// Dijkstra's search, by hand: it runs many thousand times, and mostly ends after a few vertices, so
// it cannot afford to set up the whole graph. It may pass the top of another part, but not enter
// it.
bool Grower::graft(std::size_t top, double noise) {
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
      const double further = distance + (cost * (1 + (noise * dice_.share())));
      if (!has_room(from) || (before.search == searches_ && before.distance <= further)) continue;
      before.search = searches_;
      before.distance = further;
      before.arc_onward = arc;
      nearest.emplace(further, from);
    }
  }
  return false;
}

// Drops the arcs that lead to no receiver, and a stem at the top of a part that is apart.
void Grower::prune() {
  const auto is_dropped = [&](std::size_t arc) {
    const Vertex& upper = vertices_[graph_.arcs[arc].from];
    const Vertex& lower = vertices_[graph_.arcs[arc].to];
    const bool is_stem = graph_.arcs[arc].from != graph_.source && upper.arc_in == none &&
                         !upper.is_receiver && upper.children == 1;
    if (!is_stem && (lower.is_receiver || lower.children > 0)) return false;
    unlink(arc);
    return true;
  };
  // Arcs lie mostly in the order of their paths, so one way or the other drops a whole path.
  while (std::erase_if(forest_, is_dropped) > 0) {
    std::ranges::reverse(forest_);
    work_ += forest_.size();
  }
}

std::optional<CopyTree> Grower::finish(double noise) {
  std::vector<std::size_t> order = graph_.receivers;
  dice_.shuffle(order);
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
