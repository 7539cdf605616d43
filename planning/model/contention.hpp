// Predicts the times of jobs whose congestion control shares the network out among them.
#pragma once

#include "triode/planning/model/forecast.hpp"

namespace triode::planning {

// The gap between blocks with which a job that is alone just fills its tightest resource.
Seconds gap_when_alone(const CostModel& model, const Job& job, const ResourceUsage& usage);
// The blocks that are then in flight, doubled to allow for queues and for resends.
double window_when_alone(const CostModel& model, const Job& job, const ResourceUsage& usage);

// Replaces the forecast's times, which are those of paced jobs, for the jobs that are responsive.
void forecast_contention(const CostModel& model, std::span<const ResourceUsage> usages,
                         const Windows& windows, Forecast& forecast);

}  // namespace triode::planning
