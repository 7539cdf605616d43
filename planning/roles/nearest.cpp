#include "triode/planning/roles/nearest.hpp"

#include <algorithm>
#include <tuple>

#include "triode/planning/roles/baselines.hpp"

namespace triode::planning {
namespace {

class NearestRouter {
 public:
  NearestRouter(const CostModel& model, const Job& job, NodeId root, const FreeMemory& free,
                std::size_t cache)
      : model_{model}, job_{job}, cache_{cache}, tree_{Tree::flat(root, job.workers.size())} {
    for (const NodeId node : model.aggregators_for(job)) {
      const bool has_room = free.at(node).bytes >= job.at_partial.bytes * job.min_window();
      if (has_room && node != root) inputs_[node] = 0;
    }
  }

  Tree route() {
    for (std::size_t rank = 0; rank < job_.workers.size(); ++rank) {
      add_pending(job_.workers[rank], tree_.parents[rank]);
    }
    while (!pending_.empty()) {
      const auto [node, parent] = pending_.extract(pending_.begin()).mapped();
      *parent = choose_for(node);
      if (*parent != tree_.root && inputs_.at(*parent)++ == 0) {
        add_pending(*parent, tree_.relays[*parent]);
      }
    }
    // With one input there is nothing to sum.
    for (const auto& [node, inputs] : inputs_) {
      if (inputs == 1) tree_.splice_out(node);
    }
    tree_.limit_levels(max_relays);
    return tree_;
  }

 private:
  struct Pending {
    NodeId node;
    NodeId* parent;
  };

  [[nodiscard]] std::size_t hops(NodeId from, NodeId to) const {
    return model_.network().hops(from, to).value_or(0);
  }

  void add_pending(NodeId node, NodeId& parent) {
    pending_.emplace(hops(node, tree_.root), Pending{node, &parent});
  }

  [[nodiscard]] NodeId choose_for(NodeId node) const {
    const std::size_t distance = hops(node, tree_.root);
    std::tuple best{distance, true, tree_.root};
    for (const auto& [candidate, inputs] : inputs_) {
      const std::size_t there = hops(node, candidate);
      const std::size_t onward = hops(candidate, tree_.root);
      const bool is_on_the_way = there + onward == distance || (inputs > 0 && there < distance);
      if (inputs < cache_ && onward < distance && is_on_the_way) {
        best = std::min(best, {there, inputs == 0, candidate});
      }
    }
    return std::get<NodeId>(best);
  }

  const CostModel& model_;
  const Job& job_;
  std::size_t cache_;
  Tree tree_;
  std::map<NodeId, std::size_t> inputs_;
  std::multimap<std::size_t, Pending, std::greater<>> pending_;  // by hops to the root
};

}  // namespace

Seconds store_and_forward_time(CostModel& model, const Job& job, const Tree& tree) {
  struct Tensor {
    NodeId destination;
    std::span<const Resource> links;  // that it has yet to cross
  };
  std::multimap<Seconds, Tensor> under_way;
  const auto send = [&](Seconds now, NodeId from, NodeId to) {
    under_way.emplace(now, Tensor{to, model.route(from, to).links});
  };
  for (std::size_t rank = 0; rank < job.workers.size(); ++rank) {
    send({}, job.workers[rank], tree.parents[rank]);
  }

  const double packets =
      static_cast<double>(job.stream.bytes) / static_cast<double>(job.packet.bytes);
  std::map<Resource, Seconds> free_at;
  std::map<NodeId, std::size_t> received;
  Seconds now{};
  while (!under_way.empty()) {
    const auto next = under_way.extract(under_way.begin());
    const auto [destination, links] = next.mapped();
    now = next.key();
    if (!links.empty()) {
      Seconds& end = free_at[links.front()];
      end = std::max(end, now) + (packets * model.time_at(links.front(), job));
      under_way.emplace(end + model.delay_of(links.front()), Tensor{destination, links.subspan(1)});
    } else if (destination != tree.root &&
               ++received[destination] == tree.children_of(destination)) {
      send(now, destination, tree.relays.at(destination));
    }
  }
  return now;
}

std::size_t upward_hops(CostModel& model, const Job& job, const Tree& tree) {
  std::size_t hops = 0;
  tree.for_each_edge(job.workers, [&](NodeId child, NodeId parent) {
    hops += model.route(child, parent).links.size();
  });
  return hops;
}

Trees nearest_aggregators(CostModel& model, std::size_t cache) {
  Trees trees = server_only(model);
  FreeMemory free = memory_left_by(model, trees);
  for (const std::size_t j : largest_first(model)) {
    const Job& job = model.jobs()[j];
    if (job.tree) continue;
    Tree routed = NearestRouter{model, job, trees[j].root, free, cache}.route();
    if (store_and_forward_time(model, job, trees[j]) <
        store_and_forward_time(model, job, routed) * (1 - rounding)) {
      continue;
    }
    for (const auto& [partial, parent] : routed.relays) {
      free.take(partial, job.at_partial, job.min_window());
    }
    trees[j] = std::move(routed);
  }
  return trees;
}

}  // namespace triode::planning
