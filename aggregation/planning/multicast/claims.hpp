// Shares of limited things, such as links and copy budgets, which count from 0.
#pragma once

#include <algorithm>
#include <vector>

#include "triode/aggregation/planning/model/problem.hpp"

namespace triode::planning {

struct Claim {
  std::size_t resource;
  double share;
  double copies = 0;  // of each result, for which the share is taken
};

// Each of another resource.
using Claims = std::vector<Claim>;

class Occupancy {
 public:
  explicit Occupancy(std::size_t resources) : used_(resources) {}

  [[nodiscard]] std::size_t size() const { return used_.size(); }
  [[nodiscard]] double of(std::size_t resource) const { return used_[resource]; }
  [[nodiscard]] bool has_room_for(const Claim& claim) const {
    return of(claim.resource) + claim.share <= 1 + rounding;
  }
  [[nodiscard]] bool has_room_for(const Claims& claims) const {
    return std::ranges::all_of(claims, [&](const Claim& claim) { return has_room_for(claim); });
  }

  void take(const Claims& claims) {
    for (const Claim& claim : claims) used_[claim.resource] += claim.share;
  }
  void release(const Claims& claims) {
    for (const Claim& claim : claims) used_[claim.resource] -= claim.share;
  }

 private:
  std::vector<double> used_;
};

}  // namespace triode::planning
