// What a planner is asked. docs/planning.md gives the model, and the letters used here.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "triode/aggregation/planning/model/tree.hpp"
#include "triode/aggregation/wire/message.hpp"

namespace triode::planning {

using Seconds = std::chrono::duration<double>;

// Two sums that would be equal but for rounding differ by less than this share.
inline constexpr double rounding = 1e-9;

struct Job {
  [[nodiscard]] std::size_t smallest_window() const { return window.value_or(1); }
  // N times something that each block takes.
  [[nodiscard]] Seconds for_all_blocks(Seconds each) const {
    return static_cast<double>(blocks) * each;
  }

  JobId id;
  std::vector<NodeId> workers;
  std::optional<NodeId> server;
  std::uint64_t blocks = 1;  // N
  ByteSize packet;           // F, on the wire
  ByteSize stream;           // all N packets, of which the last may be short
  ByteSize at_partial;       // the memory that each block of the window takes there
  ByteSize at_root;

  // What the user has settled.
  std::optional<Tree> tree;
  std::optional<NodeId> root;  // with the rest of the tree left open
  std::optional<std::size_t> window;
  std::optional<ByteSize> root_memory;
  Seconds least_gap{};

  // Its life, for trees that are chosen as jobs come and go.
  Seconds arrival{};
  Seconds compute{};
  std::size_t steps = 1;
};

struct Problem {
  const Network& network;
  std::vector<Job> jobs;
  std::size_t largest_window = 4096;  // the menu has this, and the powers of two below it
  std::uint64_t seed = 1;
};

// One for each job, in the problem's order.
using Trees = std::vector<Tree>;
using Windows = std::vector<std::size_t>;

}  // namespace triode::planning
