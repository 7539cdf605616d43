// Accounting for limited resources, such as links and copy budgets. Resources are numbered from 0,
// and each has a capacity of 1.
#pragma once

#include <algorithm>
#include <vector>

#include "triode/planning/model/problem.hpp"

namespace triode::planning {

struct Claim {
  std::size_t resource;
  double share;
  double copies = 0;  // how many copies of each result the share is for
};

// At most one claim for each resource.
using Claims = std::vector<Claim>;

class LinkOccupancy {
 public:
  explicit LinkOccupancy(std::size_t resources) : used_(resources) {}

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
