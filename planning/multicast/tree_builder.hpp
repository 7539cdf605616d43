// Randomised construction and local search of multicast trees, for cheapest_tree().
#pragma once

#include <optional>

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/planning/multicast/copy_graph.hpp"

namespace triode::planning {

// Grows trees within their copy budgets, backwards from each receiver until it meets the tree that
// holds the source. Each function returns nothing if a receiver cannot be connected.
class TreeBuilder {
 public:
  TreeBuilder(const CopyGraph& graph, KeyedRng rng);

  // By shortest paths, with the receivers in random order.
  std::optional<CopyTree> grow();
  // By random walks. `flows` has, for each receiver, its flow on each arc.
  std::optional<CopyTree> walk(const std::vector<std::vector<double>>& flows);
  // Cuts a random piece out, and joins the parts again by paths that are nearly the shortest.
  std::optional<CopyTree> rebuild_part_of(const CopyTree& tree);

  // The work done so far, in arcs visited.
  [[nodiscard]] std::size_t work() const { return work_; }

 private:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  struct Vertex {
    std::vector<std::size_t> incoming;
    bool is_receiver = false;
    std::size_t arc_in = none;  // in the forest that is being grown
    std::size_t children = 0;
    // Dijkstra's state, from the latest search that reached this vertex.
    std::size_t search = 0;
    double distance = 0;
    std::size_t arc_onward = none;
  };

  void link(std::size_t arc);
  void unlink(std::size_t arc);
  [[nodiscard]] bool has_room(std::size_t vertex) const;
  std::size_t top_of(std::size_t vertex);
  [[nodiscard]] bool lies_below(std::size_t vertex, std::size_t ancestor, std::size_t steps) const;
  bool graft(std::size_t top, double noise);
  void prune();
  // Connects the receivers that are still detached, returns the tree, and empties the forest.
  std::optional<CopyTree> finish(double noise);

  const CopyGraph& graph_;
  KeyedRng rng_;
  std::vector<Vertex> vertices_;
  std::vector<std::size_t> forest_;  // its arcs
  std::size_t searches_ = 0;
  std::size_t work_ = 0;
};

}  // namespace triode::planning
