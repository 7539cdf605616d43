// Lists the roots, windows and parents among which the solver may choose for each job.
#pragma once

#include "triode/planning/model/model.hpp"

namespace triode::planning {

// A job with one choice of root and window. Fixing the window keeps every constraint linear.
struct JobPlacement {
  std::size_t job;
  NodeId root;
  std::size_t window;
  std::vector<std::vector<NodeId>> parents;  // each rank's options; empty for a fixed tree
};

struct CandidatePlacements {
  // The number of (worker, parent) pairs, which measures the program's size.
  [[nodiscard]] std::size_t choices() const;

  std::vector<JobPlacement> all;
  bool is_restricted = false;  // so the best plan may be missing
};

// A lower bound on the streaming time S: each worker's link must carry its tensors.
Seconds min_streaming(CostModel& model);

// Every mode, or nothing if there would be more than `max` choices. Given the streaming time of a
// `known` plan, it leaves out windows that are too small to match it, or larger than is useful.
std::optional<CandidatePlacements> every_mode(CostModel& model, std::size_t max,
                                              std::optional<Seconds> known = {});

// A subset for large networks: a few roots, including those of the `known` trees, three windows for
// each, and only the partials on a worker's route. It stays within `max` choices, unless the known
// roots alone exceed that.
CandidatePlacements likely_modes(CostModel& model, std::size_t max, const Trees& known);

}  // namespace triode::planning
