// What each worker of a job does in a step: how long it computes, and what it all-reduces when.
#pragma once

#include <numeric>

#include "triode/experiments/workload/schedule.hpp"

namespace triode {

// The gradients that one all-reduce carries.
struct Bucket {
  std::size_t length = 0;
  double ready = 1;  // the share of a micro-batch's compute after which they are there
};

struct Workload {
  [[nodiscard]] std::size_t length() const {
    return std::accumulate(buckets.begin(), buckets.end(), std::size_t{0},
                           [](std::size_t sum, const Bucket& each) { return sum + each.length; });
  }

  // The share of a step's compute after which the bucket is ready. Only the last micro-batch makes
  // gradients that are final. The update needs every bucket's sum, so it counts as coming first, in
  // the step after its own.
  [[nodiscard]] double ready_in(const StepWork& work, const Bucket& bucket) const {
    return 1 - ((1 - update) * work.last_micro_batch * (1 - bucket.ready));
  }

  std::vector<Bucket> buckets;  // in the order in which they are ready
  double update = 0;            // the optimiser's share of the compute
  std::uint32_t steps = 0;
  Schedule schedule;
  // A barrier comes before and after each step, so that its time is the all-reduce's own.
  bool has_barriers = false;
};

}  // namespace triode
