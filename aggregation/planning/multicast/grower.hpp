#pragma once

#include <optional>
#include <span>

#include "triode/aggregation/planning/multicast/copy_graph.hpp"
#include "triode/emu_core/dice.hpp"

namespace triode::planning {

// Grows trees within their budgets, backwards from each receiver until it meets the source's part.
// Each function gives nothing if some receiver finds no way.
class Grower {
 public:
  Grower(const CopyGraph& graph, Dice dice);

  // By shortest paths, with the receivers in random order.
  std::optional<CopyTree> grow();
  // By random walks. `flows` has, for each receiver, its flow on each arc.
  std::optional<CopyTree> walk(const std::vector<std::vector<double>>& flows);
  // Cuts a random piece out, and joins the parts again by paths that are nearly the shortest.
  std::optional<CopyTree> rebuild_part_of(const CopyTree& tree);

  // So far, in arcs looked at.
  [[nodiscard]] std::size_t work() const { return work_; }

 private:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  struct Vertex {
    std::vector<std::size_t> incoming;
    bool is_receiver = false;
    std::size_t arc_in = none;  // in the forest that is being grown
    std::size_t children = 0;
    // Of the latest search that reached it.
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
  // Grafts whatever is still apart, and leaves the forest empty.
  std::optional<CopyTree> finish(double noise);

  const CopyGraph& graph_;
  Dice dice_;
  std::vector<Vertex> vertices_;
  std::vector<std::size_t> forest_;  // its arcs
  std::size_t searches_ = 0;
  std::size_t work_ = 0;
};

}  // namespace triode::planning
