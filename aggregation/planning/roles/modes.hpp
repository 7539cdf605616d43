// The choices that the solver is offered.
#pragma once

#include "triode/aggregation/planning/model/model.hpp"

namespace triode::planning {

// A job with one root and one window. With the window a constant, no constraint has a product.
struct Mode {
  std::size_t job;
  NodeId root;
  std::size_t window;
  std::vector<std::vector<NodeId>> parents;  // that each rank may have; none if the tree is settled
};

struct Modes {
  // The pairs of a worker and a parent.
  [[nodiscard]] std::size_t choices() const;

  std::vector<Mode> all;
  bool is_restricted = false;  // so the best plan may be missing
};

// No plan has a shorter S, as each worker's link must carry its tensors.
Seconds least_streaming(Model& model);

// Every mode, or nothing if there would be more choices than `most`. With the S of a plan that is
// known, it leaves out windows that are too small to match it, or larger than is of any use.
std::optional<Modes> every_mode(Model& model, std::size_t most, std::optional<Seconds> known = {});

// For a large network: a few roots, among them those of the `known` trees, three windows for each,
// and the partials on a worker's route. It keeps to `most` choices, if those roots alone allow it.
Modes likely_modes(Model& model, std::size_t most, const Trees& known);

}  // namespace triode::planning
