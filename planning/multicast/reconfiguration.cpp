#include "triode/planning/multicast/reconfiguration.hpp"

#include <map>

#include "triode/planning/model/indices.hpp"

namespace triode::planning {
namespace {

// The extra resources that a job may need while it moves, beyond those that it holds.
Claims excess_of(const Claims& after, const Claims& held) {
  std::map<std::size_t, double> shares;
  for (const Claim& claim : after) shares[claim.resource] += claim.share;
  for (const Claim& claim : held) shares[claim.resource] -= claim.share;
  Claims excess;
  for (const auto& [resource, share] : shares) {
    if (share > rounding) excess.push_back({resource, share});
  }
  return excess;
}

}  // namespace

std::vector<Step> steps_for(std::span<const JobMove> changes, LinkOccupancy others) {
  LinkOccupancy now = std::move(others);
  std::vector<Claims> held;
  held.reserve(changes.size());
  for (const JobMove& change : changes) now.take(held.emplace_back(change.before));
  std::vector<std::size_t> waiting = indices(changes.size());
  std::ranges::sort(waiting, {}, [&](std::size_t c) { return std::pair{changes[c].size, c}; });

  std::vector<Step> steps;
  for (Step step; !waiting.empty();) {
    const auto running =
        std::ranges::find_if(waiting, [&](std::size_t c) { return !held[c].empty(); });
    LinkOccupancy at_worst = now;
    for (const std::size_t c : waiting) {
      const Claims excess = excess_of(changes[c].after, held[c]);
      // Once no waiting job is running, they can all move, because the result is the new plan
      // itself.
      if (running != waiting.end() && !at_worst.has_room_for(excess)) continue;
      at_worst.take(excess);
      step.moved.push_back(c);
    }
    if (step.moved.empty()) {
      now.release(std::exchange(held[*running], {}));
      step.paused.push_back(*running);
      continue;
    }
    for (const std::size_t c : step.moved) {
      now.release(held[c]);
      now.take(changes[c].after);
      std::erase(waiting, c);
    }
    steps.push_back(std::exchange(step, {}));
  }
  return steps;
}

}  // namespace triode::planning
