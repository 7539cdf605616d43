#pragma once

#include <vector>

#include "triode/straggler/workload/training_loop.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

// `mean`, `p50` and `p99` of some times in milliseconds, by nearest rank. There must be some.
Report time_summary(std::vector<double> milliseconds);
// The same in microseconds. Null if there are none.
Report latency_summary(const std::vector<Duration>& latencies);

std::vector<double> step_milliseconds(const TrainingRecord& record);

Report training_report(const WorkerOptions& options, const JobInfo& job, const Workload& workload,
                       const TrainingRecord& record);

// All of a record, for a testbed to read back from its worker.
Report record_report(const TrainingRecord& record);
TrainingRecord record_from(const Report& report);

}  // namespace triode
