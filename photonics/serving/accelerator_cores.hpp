// An accelerator's cores in the serving model. Tasks are assigned round-robin, and each core runs
// its own in order.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace triode::photonics {

using Seconds = std::chrono::duration<double>;

class AcceleratorCores {
 public:
  explicit AcceleratorCores(std::size_t count);

  // Assigns tasks of equal length, none of which starts before `now`. Returns when the last one
  // ends.
  Seconds schedule(Seconds now, std::uint64_t tasks, Seconds length);

 private:
  // An update that maps the time at which a core is free to max(time + work, floor). Two updates
  // compose into one.
  struct Load {
    Seconds work{};
    Seconds floor{};
  };

  // A node of a lazy segment tree, with which a layer takes a few steps and not one for each of
  // 96,000 cores.
  struct Node {
    void take(const Load& load);

    Seconds latest{};  // when the last of its cores is free
    Load pending;      // not yet applied to its children
  };

  struct Range {
    std::size_t first;
    std::size_t end;
  };

  Seconds load(std::size_t node, Range covered, Range wanted, const Load& more);

  std::size_t count_;
  std::size_t next_ = 0;
  std::vector<Node> tree_;  // the root is 1, and the children of n are 2n and 2n + 1
};

}  // namespace triode::photonics
