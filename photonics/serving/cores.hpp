#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace triode::photonics {

using Seconds = std::chrono::duration<double>;

// An accelerator's cores, to which tasks are dealt in turn. Each core does its own in order.
class Cores {
 public:
  explicit Cores(std::size_t count);

  // Deals out tasks of one length, none to begin before `now`. Returns when the last one ends.
  Seconds deal(Seconds now, std::uint64_t tasks, Seconds length);

 private:
  // Turns the time at which a core is free into max(time + work, floor). Two such make a third.
  struct Load {
    Seconds work{};
    Seconds floor{};
  };

  // A tree over the cores, so that a layer costs a few steps and not one for each of 96,000.
  struct Node {
    void take(const Load& load);

    Seconds latest{};  // among its cores
    Load pending;      // for its children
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
