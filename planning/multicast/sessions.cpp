#include "triode/planning/multicast/sessions.hpp"

#include <cmath>

#include "triode/planning/multicast/cheapest_tree.hpp"

namespace triode::planning {
namespace {

// A plan may need dozens of trees, so each gets a fraction of a second.
constexpr TreeEffort effort{.flow_columns = 4000, .search_work = 1'000'000};

}  // namespace

ResultRouter::ResultRouter(CostModel& model, const Job& job, NodeId root,
                           const LinkOccupancy& occupancy)
    : model_{model}, job_{job}, root_{root}, link_costs_(model.links(), 1) {
  for (const NodeId node : model.aggregators_for(job)) {
    std::size_t budget = CopyGraph::no_limit;
    if (const auto copies = model.topology().node(node).copies) {
      const double free = 1 - occupancy.of(model.adder_of(node).value());
      budget =
          static_cast<std::size_t>(std::round(std::max(free, 0.0) * static_cast<double>(*copies)));
    }
    if (node != root && budget > 0) budgets_[node] = budget;
  }
}

bool ResultRouter::is_within_budgets(const Tree& tree) const {
  return std::ranges::all_of(tree.relays, [&](const auto& relay) {
    return budgets_.contains(relay.first) &&
           tree.children_of(relay.first) <= budgets_.at(relay.first);
  });
}

Tree ResultRouter::merged_routes() const {
  Tree tree{.root = root_};
  std::map<NodeId, std::size_t> left = budgets_;
  for (const NodeId worker : job_.workers) {
    // The last node of the route that is in the tree and has room, and the new copiers beyond it.
    std::vector<NodeId> branch{root_};
    for (const NodeId node : model_.route(root_, worker).nodes) {
      if (!left.contains(node) || left.at(node) == 0) continue;
      if (tree.relays.contains(node)) branch.clear();
      branch.push_back(node);
    }
    for (std::size_t i = 0; i < branch.size(); ++i) {
      if (i > 0) tree.relays[branch[i]] = branch[i - 1];
      if (branch[i] != root_) --left.at(branch[i]);
    }
    tree.parents.push_back(branch.back());
  }
  splice_out_idle_copiers(tree);
  return tree;
}

Tree ResultRouter::next_cheapest(const std::optional<Tree>& incumbent) {
  std::vector<Tree> trees{solve_for_tree(), merged_routes(),
                          Tree::flat(root_, job_.workers.size())};
  if (incumbent && is_within_budgets(*incumbent)) trees.insert(trees.begin(), *incumbent);
  Tree best = std::ranges::min(trees, {}, [&](const Tree& tree) { return cost_of(tree); });
  for (const ResourceUsage::Use& use : model_.footprint(job_, best, best).uses) {
    if (use.down > 0) link_costs_[use.resource.value()] *= 2;
  }
  return best;
}

MulticastSession ResultRouter::session(Seconds gap, std::size_t count,
                                       const std::optional<Tree>& own) {
  MulticastSession session{.demand = static_cast<double>(job_.packet.bytes) / gap.count()};
  std::vector<MulticastSession::Candidate>& all = session.candidates;
  const auto add = [&](const Tree& tree) {
    if (std::ranges::find(all, tree, &MulticastSession::Candidate::tree) != all.end()) return;
    MulticastSession::Candidate added = candidate(tree, gap);
    const auto place =
        std::ranges::upper_bound(all, added.hops, {}, &MulticastSession::Candidate::hops);
    all.insert(place, std::move(added));
  };
  if (own && is_within_budgets(*own)) add(*own);
  for (std::size_t i = 0; i < count; ++i) add(next_cheapest(own));
  return session;
}

MulticastSession::Candidate ResultRouter::candidate(const Tree& tree, Seconds gap) const {
  MulticastSession::Candidate result{.tree = tree};
  for (const ResourceUsage::Use& use : model_.footprint(job_, tree, tree).uses) {
    if (use.down == 0) continue;
    result.hops += use.down;
    result.claims.push_back({.resource = use.resource.value(),
                             .share = use.down * model_.time_at(use.resource, job_) / gap,
                             .copies = static_cast<double>(use.down)});
  }
  for (const auto& [copier, parent] : tree.relays) {
    const auto budget = model_.topology().node(copier).copies;
    if (!budget) continue;
    const auto copies = static_cast<double>(tree.children_of(copier));
    result.claims.push_back({.resource = model_.adder_of(copier).value(),
                             .share = copies / static_cast<double>(*budget),
                             .copies = copies});
  }
  return result;
}

double ResultRouter::cost_of(NodeId from, NodeId to) const {
  double cost = 0;
  for (const Resource link : model_.route(from, to).links) cost += link_costs_[link.value()];
  return cost;
}

double ResultRouter::cost_of(const Tree& tree) const {
  double cost = 0;
  tree.for_each_edge(job_.workers,
                     [&](NodeId child, NodeId parent) { cost += cost_of(parent, child); });
  return cost;
}

// If the route passes a switch that can make all the copies needed, the two arcs through that
// switch make a direct arc redundant.
bool ResultRouter::passes_a_free_copier(NodeId from, NodeId to) const {
  const auto is_free = [&](NodeId node) {
    return node == root_ || (budgets_.contains(node) && budgets_.at(node) >= job_.workers.size());
  };
  for (NodeId node = from; const auto port = model_.network().port_toward(node, to);) {
    node = model_.topology().link_end(node, *port).peer;
    if (node != to && is_free(node)) return true;
  }
  return false;
}

// The vertices are the root, the copiers, and then the ranks.
Tree ResultRouter::solve_for_tree() const {
  std::vector<NodeId> nodes{root_};
  CopyGraph graph{.budgets = {CopyGraph::no_limit}};
  for (const auto& [node, budget] : budgets_) {
    nodes.push_back(node);
    graph.budgets.push_back(budget);
  }
  const std::size_t senders = nodes.size();
  for (const NodeId worker : job_.workers) {
    graph.receivers.push_back(nodes.size());
    nodes.push_back(worker);
    graph.budgets.push_back(0);
  }
  for (std::size_t from = 0; from < senders; ++from) {
    for (std::size_t to = 1; to < nodes.size(); ++to) {
      if (from == to || passes_a_free_copier(nodes[from], nodes[to])) continue;
      graph.arcs.push_back({from, to, cost_of(nodes[from], nodes[to])});
    }
  }

  Tree tree = Tree::flat(root_, job_.workers.size());
  const auto found = cheapest_tree(graph, effort, KeyedRng{model_.problem().seed, job_.id.value()});
  for (const std::size_t arc : found ? found->tree.arcs : std::vector<std::size_t>{}) {
    const auto& [from, to, cost] = graph.arcs[arc];
    (to < senders ? tree.relays[nodes[to]] : tree.parents[to - senders]) = nodes[from];
  }
  splice_out_idle_copiers(tree);
  return tree;
}

// A copier with a single child is kept only if it steers results around more expensive links.
void ResultRouter::splice_out_idle_copiers(Tree& tree) const {
  for (const auto& [copier, budget] : budgets_) {
    if (!tree.relays.contains(copier) || tree.children_of(copier) != 1) continue;
    Tree without = tree;
    without.splice_out(copier);
    if (cost_of(without) <= cost_of(tree)) tree = std::move(without);
  }
  tree.limit_levels(max_relays);
}

}  // namespace triode::planning
