// Switch memory, and the windows that it allows.
#pragma once

#include <optional>
#include <span>

#include "triode/planning/model/model.hpp"

namespace triode::planning {

// What is left of each node's memory.
class FreeMemory {
 public:
  explicit FreeMemory(const Topology& topology);

  [[nodiscard]] ByteSize at(NodeId node) const { return free_[node.value()]; }
  // These two take nothing, and return false, unless it all fits.
  bool take(NodeId node, ByteSize per_block, std::size_t blocks);
  bool take(const ResourceUsage& footprint, std::size_t blocks);
  void give_back(const ResourceUsage& footprint, std::size_t blocks);

 private:
  std::vector<ByteSize> free_;
};

// Chooses the windows that minimise the streaming time S. It keeps raising the window of the job
// with the largest N RTT / W, until the candidates or the memory run out.
class WindowChooser {
 public:
  explicit WindowChooser(const CostModel& model) : model_{model}, free_{model.topology()} {}

  // Empty if even the smallest windows do not fit.
  std::optional<Windows> choose(std::span<const ResourceUsage> footprints);

 private:
  void raise(std::span<const ResourceUsage> footprints, Windows& windows);

  const CostModel& model_;
  FreeMemory free_;  // completely free between calls
};

}  // namespace triode::planning
