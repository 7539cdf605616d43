#include "triode/photonics/serving/accelerator_cores.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace triode::photonics {

AcceleratorCores::AcceleratorCores(std::size_t count)
    : count_{count}, tree_(2 * std::bit_ceil(count)) {}

Seconds AcceleratorCores::schedule(Seconds now, std::uint64_t tasks, Seconds length) {
  const auto give = [&](Range cores, std::uint64_t each) {
    const Seconds work = length * static_cast<double>(each);
    return each == 0 ? now : load(1, {0, count_}, cores, {.work = work, .floor = now + work});
  };
  // Every core gets one task from each full round. The remainder starts where the previous call
  // ended, and may wrap around.
  const std::size_t first = std::exchange(next_, (next_ + tasks) % count_);
  const std::size_t end = first + (tasks % count_);
  return std::max({give({0, count_}, tasks / count_), give({first, end}, 1),
                   give({0, std::max(end, count_) - count_}, 1)});
}

void AcceleratorCores::Node::take(const Load& load) {
  latest = std::max(latest + load.work, load.floor);
  pending = {.work = pending.work + load.work,
             .floor = std::max(pending.floor + load.work, load.floor)};
}

Seconds AcceleratorCores::load(std::size_t node, Range covered, Range wanted, const Load& more) {
  if (std::max(wanted.first, covered.first) >= std::min(wanted.end, covered.end)) return {};
  Node& here = tree_[node];
  if (wanted.first <= covered.first && covered.end <= wanted.end) {
    here.take(more);
    return here.latest;
  }
  const Load pending = std::exchange(here.pending, {});
  tree_[2 * node].take(pending);
  tree_[(2 * node) + 1].take(pending);
  const std::size_t middle = (covered.first + covered.end) / 2;
  const Seconds end = std::max(load(2 * node, {covered.first, middle}, wanted, more),
                               load((2 * node) + 1, {middle, covered.end}, wanted, more));
  here.latest = std::max(here.latest, end);
  return end;
}

}  // namespace triode::photonics
