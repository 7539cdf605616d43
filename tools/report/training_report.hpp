#pragma once

#include <vector>

#include "triode/straggler/training_loop.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

// `mean`, `p50` and `p99` of some times in milliseconds, by nearest rank. There must be some.
Report time_summary(std::vector<double> milliseconds);

Report training_report(const WorkerOptions& options, const JobInfo& job, const Workload& workload,
                       const TrainingRecord& record);

}  // namespace triode
