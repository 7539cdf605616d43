// The planner's input: a network and its jobs. docs/reference/planner.md gives the cost model, and
// defines the letters that comments in this folder use, such as N, W and S.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "triode/aggregation/wire/message.hpp"
#include "triode/planning/model/tree.hpp"

namespace triode::planning {

using Seconds = std::chrono::duration<double>;

// The relative tolerance for comparing floating-point sums.
inline constexpr double rounding = 1e-9;

struct Job {
  [[nodiscard]] std::size_t min_window() const { return window.value_or(1); }
  // Scales a time for one block to all N blocks.
  [[nodiscard]] Seconds for_all_blocks(Seconds each) const {
    return static_cast<double>(blocks) * each;
  }

  JobId id;
  std::vector<NodeId> workers;
  std::optional<NodeId> server;
  std::uint64_t blocks = 1;  // N
  ByteSize packet;           // F, on the wire
  ByteSize stream;           // all N packets, of which the last may be short
  ByteSize at_partial;       // the memory for each block of the window, by role
  ByteSize at_root;

  // Choices that the user has fixed.
  std::optional<Tree> tree;
  std::optional<NodeId> root;  // with the rest of the tree left open
  std::optional<std::size_t> window;
  std::optional<ByteSize> root_memory;
  Seconds min_gap{};
  bool is_responsive = false;  // congestion control shares the network out, and not the pacing gaps

  // When the job runs. Only online admission uses these.
  Seconds arrival{};
  Seconds compute{};
  std::size_t steps = 1;
};

struct PlanningProblem {
  const Network& network;
  std::vector<Job> jobs;
  std::size_t largest_window = 4096;  // the candidates are this and the powers of two below it
  std::uint64_t seed = 1;
  // The most by which links will gain on their present rates and delays.
  double speed_up = 1;
  Seconds added_delay{};
};

// One for each job, in the problem's order.
using Trees = std::vector<Tree>;
using Windows = std::vector<std::size_t>;

}  // namespace triode::planning
