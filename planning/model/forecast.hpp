// Predicts how fast each job runs under a plan, when all jobs all-reduce at once.
#pragma once

#include <span>

#include "triode/planning/model/model.hpp"

namespace triode::planning {

struct JobForecast {
  enum class Limit : std::uint8_t { resources, window, given_gap };

  Seconds gap{};
  Seconds round_trip{};
  Seconds time{};
  ByteSize load;
  Limit limit = Limit::window;
  std::vector<Resource> bottlenecks;  // if those are the limit
  bool shares_a_resource = false;
};

struct Forecast {
  std::vector<JobForecast> jobs;
  Seconds streaming{};  // S: the largest of blocks times gap, over the jobs
  Seconds longest{};    // the slowest job's time
  ByteSize load;
  ByteSize server_load;
  std::vector<ByteSize> link_loads;
};

Forecast forecast_of(const CostModel& model, std::span<const ResourceUsage> footprints,
                     const Windows& windows);

// The time that the job's blocks would take if no resource held them back.
Seconds uncontended_time(const Job& job, const ResourceUsage& footprint, std::size_t window);

}  // namespace triode::planning
